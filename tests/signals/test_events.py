"""Planted logs in which event types and visits decide."""

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.api.arguments import who_asks
from hypersar.ranking.answers import rankings
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.reasons import reasons
from hypersar.ranking.request import Request
from tests.helpers import found, quick_fit, train_table

SMALL = {"model.dim": 8, "train.max_epochs": 2, "model.order": False, "model.rec_temperature": 0.2}
SHOP = {"data.target": ["purchase"], "data.negative": ["return"]}
LEARNERS = [{"epochs": None}, {}, {"model": "counts"}]
START = pd.Timestamp("2025-01-01")


def shop_log(bought_after="cart", people=400):
    """On each visit someone views one item and carts another, and mostly buys one of the two."""
    rng, rows = np.random.default_rng(0), []
    for visit in range(3 * people):
        viewed, carted, other = rng.choice(150, 3, replace=False)
        touched = {"view": viewed, "cart": carted}
        steps = [(event, touched[event]) for event in rng.permutation(list(touched))]
        odds = [0.7, 0.1, 0.2] if bought_after == "view" else [0.1, 0.7, 0.2]
        steps.append(("purchase", rng.choice([viewed, carted, other], p=odds)))
        for minute, (event, item) in enumerate(steps):
            time = START + pd.Timedelta(hours=visit, minutes=minute)
            rows.append((f"u{visit % people}", f"i{item}", time, str(event), f"v{visit}"))
    return pd.DataFrame(rows, columns=["user", "item", "time", "event", "session"])


def fit(log, settings=SHOP, **options):
    return quick_fit(log, settings=settings | ({} if "model" in options else SMALL), **options)


def did(**items):
    return [{"event": event, "item": item} for event, item in items.items()]


def reasons_for(model, item, user=None, history=(), query=None):
    ranked = run_one(
        model.ranker, Request(**who_asks(user, query, history), k=999, include_seen=True)
    )
    ranking = rankings(ranked)[0]
    return reasons(ranked, ranking)[ranking.items.index(item)]["reasons"]


@pytest.fixture(scope="module")
def shop():
    return fit(shop_log(), epochs=None)


@pytest.mark.parametrize("options", LEARNERS)
@pytest.mark.parametrize("telling", ["cart", "view"])
def test_a_cart_outweighs_a_view_only_where_the_log_shows_that_it_should(options, telling):
    model, wins = fit(shop_log(telling), **options), []
    for n in range(40):
        items = {"view": f"i{n}", "cart": f"i{n + 40}"}
        history = did(**items)[:: 1 if n % 2 else -1]
        wins.append(found(model.recommend(history=history, k=1)) == [items[telling]])
    assert np.mean(wins) > 0.85


def test_renaming_the_types_changes_nothing(shop):
    names = {"view": "purchase", "cart": "z", "purchase": "a"}
    log = shop_log().assign(event=lambda rows: rows["event"].map(names))
    other = fit(log, {"data.target": ["a"]}, epochs=None)
    for n in range(20):
        renamed = other.recommend(f"u{n}", history=did(purchase="i1", z="i2"))
        assert renamed.equals(shop.recommend(f"u{n}", history=did(view="i1", cart="i2")))


def test_a_person_has_what_they_bought_and_not_what_they_viewed(shop):
    shown = found(shop.recommend(history=[*did(view="i1", cart="i2", purchase="i3"), "i4"], k=999))
    assert {"i1", "i2"} == set(shown[:2])
    assert not {"i3", "i4"} & set(shown)


def test_a_returned_item_is_not_recommended_back(shop, tmp_path):
    back = pd.DataFrame([("u1", "i7", START + pd.Timedelta(days=60), "Return", "v")])
    back.columns = shop_log(people=1).columns
    shop.save(tmp_path)
    for model, history in (
        (fit(pd.concat([shop_log(), back])), []),
        (hypersar.load(tmp_path).update(back), []),
        (shop, [*did(cart="i7"), {"item": "i7", "event": "return"}]),
    ):
        assert "i7" not in found(model.recommend("u1", history=history, k=999, include_seen=True))
        assert "i7" in found(model.recommend("u2", k=999, include_seen=True))


def test_scrambling_later_events_changes_no_earlier_rank_and_ranks_are_the_served_ones(
    cli, tmp_path
):
    log, rng = shop_log(), np.random.default_rng(0)
    log["split"] = np.select([log.index >= 3000, log.index >= 2400], ["test", "valid"], "train")
    scrambled, later = log.copy(), log.index >= 3301
    for column in ("user", "item", "event", "session"):
        scrambled.loc[later, column] = rng.permutation(log.loc[later, column].to_numpy())
    settings = [f"{key}={value}" for key, value in SMALL.items()] + ["data.target=[purchase]"]
    first, second = (
        train_table(cli, tmp_path / name, rows, *settings)[2]
        for name, rows in (("a", log), ("b", scrambled))
    )
    assert list(first["rank"][:100]) == list(second["rank"][:100])
    assert (first["rank"][100:] <= 2).mean() > 0.7 > 0.2 > (second["rank"][100:] <= 2).mean()

    model, test = hypersar.load(tmp_path / "a" / "run"), log[log["split"] == "test"]
    bought = test[test["event"] == "purchase"]
    for row, rank in list(zip(bought.itertuples(), first["rank"], strict=True))[::5]:
        earlier = test[(test["user"] == row.user) & (test["time"] < row.time)]
        served = found(model.recommend(row.user, history=earlier, session=row.session, k=999))
        assert served.index(row.item) + 1 == rank if row.item in served else rank > 999


def test_with_no_target_each_type_has_a_slice(cli, tmp_path):
    small = [f"{key}={value}" for key, value in SMALL.items()]
    done, metrics, ranks = train_table(cli, tmp_path, shop_log(), *small)
    assert "purchase 1,200" in done.err
    slices = metrics["test"]["slices"]
    assert sum(slices[f"event={t}"]["count"] for t in ("view", "cart", "purchase")) == len(ranks)
    # Four purchases in five are of an item that was just touched, and views are random.
    assert slices["event=purchase"]["recall@10"] > 0.7 > slices["event=view"]["recall@10"]
    assert "event=cart" in done.out


def test_reasons_say_what_is_true(shop):
    assert reasons_for(shop, "i1", history=did(view="i1", cart="i1")) == ["In your cart"]
    assert reasons_for(shop, "i1", history=did(view="i1", cart="i2")) == ["You viewed this"]
    assert reasons_for(shop, "i1", history=did(cart="i1", purchase="i1")) == ["You bought this"]


def invoices(guests=True):
    """Each invoice has four of the six items of one set, all at one time, and a stray item."""
    rng, rows = np.random.default_rng(0), []
    for invoice in range(900):
        kit, user = rng.integers(25), "" if guests else f"u{invoice % 150}"
        items = [*(f"{kit}-{n}" for n in rng.choice(6, 4, False)), f"{rng.integers(25)}-0"]
        rows += [(user, item, START + pd.Timedelta(hours=invoice), invoice) for item in items]
    return pd.DataFrame(rows, columns=["user", "item", "time", "session"]).assign(event="purchase")


def share_of_its_set(model, **request):
    pages = [
        found(model.recommend(history=[f"{n}-1"], k=5, deny=f"{n}-1", **request)) for n in range(25)
    ]
    return np.mean([item.startswith(f"{n}-") for n, page in enumerate(pages) for item in page])


@pytest.mark.parametrize("options", LEARNERS)
def test_guests_visits_teach_what_goes_together(options):
    model = fit(invoices(), {}, **options)
    assert share_of_its_set(model) > 0.9
    assert share_of_its_set(fit(invoices().drop(columns="session"), {}, **options)) < 0.2
    assert not len(model.users)


@pytest.mark.parametrize("options", LEARNERS)
def test_the_present_visit_outweighs_earlier_ones(options):
    model = fit(invoices(guests=False), {}, **options)
    assert share_of_its_set(model, user="u1") > 0.8
    earlier = [{"item": f"3-{n}", "session": "old"} for n in range(3)]
    now = found(model.recommend(history=[*earlier, {"item": "4-1", "session": "new"}], k=3))
    then = found(model.recommend(history=[*earlier, "4-1"], session="new", k=3))
    assert now == then
    assert np.mean([item.startswith("4-") for item in now]) > 0.5


def test_only_what_several_visits_show_is_called_often():
    log = invoices()
    once = log[:2].assign(item=["3-1", "rare"], session=-1)
    titles = pd.DataFrame({"item": ["3-1"], "title": ["Teapot"]})
    model = fit(pd.concat([log, once]), {}, items=titles, model="counts")
    assert "Often bought with Teapot" in reasons_for(model, "3-2", history=["3-1"])
    assert not [text for text in reasons_for(model, "rare", history=["3-1"]) if "with" in text]
