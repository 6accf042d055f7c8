"""What the API takes and gives, with its limits."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

LIMITS = {
    "body_bytes": 2_000_000,
    "k": 1_000,
    "text_characters": 1_000,
    "history": 10_000,
    "critiques": 100,
    "allow_or_deny": 50_000,
}
Text = Annotated[str, Field(max_length=LIMITS["text_characters"])]
History = Annotated[list[Text], Field(max_length=LIMITS["history"], fail_fast=True)]
Critiques = Annotated[list[Text], Field(max_length=LIMITS["critiques"], fail_fast=True)]
Listed = Annotated[list[Text], Field(max_length=LIMITS["allow_or_deny"], fail_fast=True)]


class Body(BaseModel):
    # A misspelt key must not pass for a request without it.
    model_config = ConfigDict(extra="forbid", strict=True)
    model: int = Field(0, ge=0, description="Which of the served models, as /info lists them.")


class RankingBody(Body):
    k: int = Field(10, ge=1, le=LIMITS["k"])
    allow: Listed | None = None
    deny: Listed = Field(default_factory=list)


class RecommendBody(RankingBody):
    user: Text | None = None
    query: Text | None = None
    history: History = Field(default_factory=list)
    dislike: Critiques = Field(default_factory=list)
    like: Critiques = Field(default_factory=list)
    include_seen: bool | None = None
    explain: bool = Field(False, description="Add keyphrases, matches and near to each item.")


class SimilarBody(RankingBody):
    item: Text


class TitlesBody(Body):
    items: History


class Titled(BaseModel):
    item: str
    title: str


class Ranked(Titled):
    score: float
    keyphrases: list[str] = []
    matches: list[str] = Field([], description="Query words in the item's title or keyphrases.")
    near: list[Titled] = Field([], description="The person's own items that are most like it.")


class Answer(BaseModel):
    items: list[Ranked]
    source: str
    unknown_words: list[str]
    guessed_words: list[str]
    corrections: dict[str, str]
    unknown_items: list[str]
    unknown_user: bool
    remarks: list[str] = []


class ModelInfo(BaseModel):
    name: str
    users: int
    items: int
    keyphrases: int
    about: dict[str, Any]


class Info(BaseModel):
    version: str
    models: list[ModelInfo]
    limits: dict[str, int]


class Problem(BaseModel):
    detail: str
