"""How reasons speak of event types. Only words depend on a type's name, and never a ranking."""

from collections.abc import Collection

PURCHASES = ("purchase", "buy", "order", "transaction")
WHAT_YOU_DID = {
    **dict.fromkeys(("view", "click", "pageview"), "You viewed this"),
    **dict.fromkeys(("cart", "add_to_cart", "addtocart", "add to cart"), "In your cart"),
    **dict.fromkeys(PURCHASES, "You bought this"),
}


def what_you_did(event: str) -> str:
    return WHAT_YOU_DID.get(event, f"Your last event for this was “{event}”")


def chosen_or_bought(targets: Collection[str]) -> str:
    return "bought" if targets and set(targets) <= set(PURCHASES) else "chosen"
