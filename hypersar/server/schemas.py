"""What the API takes and gives, with its limits."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

from hypersar.rules import steering

LIMITS = {
    "body_bytes": 2_000_000,
    "k": 1_000,
    "text_characters": 1_000,
    "history": 10_000,
    "critiques": 100,
    "allow_or_deny": 50_000,
    "offset": 10_000,
    "where_attributes": 20,
    "where_values": 1_000,
    **steering.LIMITS,
}
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=LIMITS["text_characters"])
]
Items = Annotated[list[Text], Field(max_length=LIMITS["history"], fail_fast=True)]
Critiques = Annotated[list[Text], Field(max_length=LIMITS["critiques"], fail_fast=True)]
Listed = Annotated[list[Text], Field(max_length=LIMITS["allow_or_deny"], fail_fast=True)]


class Strict(BaseModel):
    # A misspelt key must not pass for a request without it.
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Entry(Strict):
    item: Text
    event: Text | None = None
    time: Text | float | None = None
    weight: float | None = Field(None, ge=0)
    session: Text | None = None


IdOrEntry = Annotated[
    Annotated[Text, Tag("id")] | Annotated[Entry, Tag("entry")],
    Discriminator(lambda given: "entry" if isinstance(given, dict | Entry) else "id"),
]
History = Annotated[list[IdOrEntry], Field(max_length=LIMITS["history"], fail_fast=True)]


def _shape(condition: Any) -> str:
    """So that a refusal speaks of the shape that was sent, and not of the first in the union."""
    if isinstance(condition, list):
        return "values"
    return "range" if isinstance(condition, dict | Range) else "value"


def _dict_of(limit: str) -> BeforeValidator:
    """Pydantic would measure a dict only after it had checked every entry."""

    def few(given: Any) -> Any:
        if isinstance(given, dict) and len(given) > LIMITS[limit]:
            raise ValueError(f"the limit is {LIMITS[limit]:,} {limit.removeprefix('where_')}")
        return given

    return BeforeValidator(few)


class Range(Strict):
    """A bound is a number, or a date such as 2024-01-31."""

    min: float | Text | None = None
    max: float | Text | None = None


Value = Text | bool | int | float
Values = Annotated[list[Value], Field(max_length=LIMITS["where_values"], fail_fast=True)]
OneOrMore = Annotated[Value, Tag("value")] | Annotated[Values, Tag("values")]


class RangeOrNot(Range):
    not_: Annotated[OneOrMore | Annotated[Range, Tag("range")], Discriminator(_shape)] = Field(
        default_factory=list, alias="not"
    )


Condition = Annotated[OneOrMore | Annotated[RangeOrNot, Tag("range")], Discriminator(_shape)]
Where = Annotated[
    dict[Text, Condition],
    Field(max_length=LIMITS["where_attributes"]),
    _dict_of("where_attributes"),
]
Pins = Annotated[
    dict[Text, Annotated[int, Field(ge=1, le=LIMITS["pinned_place"])]],
    Field(max_length=LIMITS["pins"]),
    _dict_of("pins"),
]


class Boost(Strict):
    by: float = Field(gt=0, description="What the odds are multiplied by. Under 1 buries.")
    where: Where | None = None
    items: Listed | None = None


class Body(Strict):
    model: int = Field(0, ge=0, description="Which of the served models, as /info lists them.")


class RankingBody(Body):
    k: int = Field(10, ge=1, le=LIMITS["k"])
    allow: Listed | None = None
    deny: Listed = Field(default_factory=list)
    where: Where | None = None
    offset: int = Field(0, ge=0, le=LIMITS["offset"])
    dislike: Critiques = Field(default_factory=list)
    like: Critiques = Field(default_factory=list)
    boost: list[Boost] = Field(default_factory=list, max_length=LIMITS["boosts"], fail_fast=True)
    pin: Pins | None = Field(None, description="Items and their places, from 1.")
    group_by: Text | None = None
    diversity: float = Field(0, ge=0, le=1)
    sort: Text | None = Field(None, description="An attribute; with a minus, the greatest first.")
    matches_only: bool = False
    facets: list[Text] = Field(default_factory=list, max_length=LIMITS["facets"], fail_fast=True)
    total: bool = True
    explain: bool = Field(False, description="Describe each item, and add remarks.")

    @model_validator(mode="after")
    def _few_critiques(self) -> Self:
        if len(self.dislike) + len(self.like) > LIMITS["critiques"]:
            raise ValueError(f"the limit of dislike and like is {LIMITS['critiques']} in all")
        return self


class RecommendBody(RankingBody):
    user: Text | None = None
    query: Text | None = None
    history: History = Field(default_factory=list)
    session: Text | None = Field(None, description="The present visit; else the last entry's.")
    include_seen: bool | None = None


class SimilarBody(RankingBody):
    item: Text


class CritiquesBody(Body):
    text: Text


class TitlesBody(Body):
    items: Items


class KeyphrasesBody(Body):
    keyphrases: Critiques


class RecentBody(Body):
    user: Text
    k: int = Field(10, ge=1, le=LIMITS["k"])


class Titled(BaseModel):
    item: str
    title: str


class Ranked(Titled):
    score: float
    keyphrases: list[str] = []
    matches: list[str] = Field([], description="Query words in the item's title or keyphrases.")
    near: list[Titled] = Field([], description="The person's own items that are most like it.")
    reasons: list[str] = []
    answers: bool = Field(True, description="False for an item that only fills a search's list.")
    attributes: dict[str, Any] = {}


class Answer(BaseModel):
    items: list[Ranked]
    source: str
    matches: int = Field(description="How many of these items answer the query.")
    unknown_words: list[str]
    guessed_words: list[str]
    excluded_words: list[str]
    corrections: dict[str, str]
    unknown_items: list[str]
    unknown_user: bool
    set_aside: list[str] = Field(description="Titles that the query names and a dislike hides.")
    is_search: bool
    total: int | None = Field(description="How many results answer the query, on all pages.")
    facets: dict[str, dict[str, int]]
    hidden_by: dict[str, list[str]] = Field(description="Titles sought, by the filter that hides.")
    moved: dict[str, list[str]] = Field(description="What the request's rules did to each item.")
    remarks: list[str] = []


class Critique(BaseModel):
    keyphrase: str
    liked: bool | None = Field(description="Null if the text says neither less nor more.")
    is_known: bool


class Recent(BaseModel):
    items: list[Titled]
    total: int
    is_timed: bool = Field(description="Whether the log has times. If so, the latest is first.")


class Attribute(BaseModel):
    name: str
    kind: str = Field(description="text, number or boolean.")
    is_dated: bool = Field(False, description="Whether its text is dates, which take a range.")
    unit: str | None = Field(None, description="A number's currency or unit, if it has one.")
    distinct: int
    values: list[str] = Field([], description="The commonest, for text.")
    min: float | str | None = None
    max: float | str | None = None


class ModelInfo(BaseModel):
    name: str
    users: int
    items: int
    keyphrases: int
    events: list[str] = Field(description="A history's types. A bare id is of the first.")
    catalogue: list[str] = Field(
        description="Models that share any of these mean the same by an id."
    )
    about: dict[str, Any]
    differs: dict[str, Any] = Field(description="Settings that tell it from the other models.")
    version: str = Field(description="A digest of the live model.")
    saved_at: datetime
    live_since: datetime
    reload_error: str | None = Field(description="Why the folder's newer model is not live.")


class Info(BaseModel):
    version: str
    models: list[ModelInfo]
    limits: dict[str, int]


class Problem(BaseModel):
    detail: str
