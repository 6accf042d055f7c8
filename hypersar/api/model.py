"""The model that users hold."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypersar.api.conversation import Conversation
from hypersar.data.ids import Ids, as_id, as_ids, spell
from hypersar.data.readers.frames import Source
from hypersar.ranking.answers import rank
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.ranking.similar import similar
from hypersar.signals.scorers.dot import dot_product
from hypersar.storage.model_folder import from_groups, load_ranker, to_groups
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
Where = Mapping[str, Any] | None


class Model:
    """A fitted model. Get one from `hypersar.fit` or `hypersar.load`. It never changes."""

    def __init__(self, ranker: Ranker) -> None:
        self.ranker = ranker
        self._has_met_a_stranger = False

    def __repr__(self) -> str:
        return f"<{self.about['model']} model: {len(self.users)} users, {len(self.items)} items>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (to_groups(self.ranker),)

    @property
    def users(self) -> Ids:
        return self.ranker.users

    @property
    def items(self) -> Ids:
        return self.ranker.items

    @property
    def about(self) -> dict[str, Any]:
        return self.ranker.about

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        return cls(load_ranker(Path(path).expanduser()))

    def save(self, path: str | Path) -> None:
        """Write the model to a folder. An earlier model there is replaced only on success.

        That one is kept for `hypersar rollback`, and whom it has forgotten stays forgotten.
        """
        from hypersar.api.replacing import save

        save(self.ranker, Path(path).expanduser())

    def rank(self, request: Request) -> Ranking:
        return rank(self.ranker, request)

    def recommend(
        self,
        user: object = None,
        query: str | None = None,
        *,
        history: Iterable[object] = (),
        dislike: Iterable[str] = (),
        like: Iterable[str] = (),
        k: int = 10,
        include_seen: bool | None = None,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
        offset: int = 0,
    ) -> pd.DataFrame:
        """Return the best `k` as `item`, `title`, `score`; `attrs` says how they were found."""
        shape = shaped(k, include_seen, allow, deny, where, offset)
        asker = _asker(user, query, history)
        ranking = self.rank(Request(*asker, as_ids(dislike), as_ids(like), **shape))
        if ranking.unknown_user and not self._has_met_a_stranger:
            self._has_met_a_stranger = True
            logger.warning(
                "User %r is not in the log: ranked by %s. From here on only attrs['unknown_user'] "
                "says so.",
                user,
                ranking.source,
            )
        return ranking.to_frame()

    def recommend_many(
        self,
        requests: pd.DataFrame | None = None,
        k: int = 10,
        include_seen: bool | None = None,
        *,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
        offset: int = 0,
    ) -> pd.DataFrame:
        """Answer a frame of `user`, `query` and `history`, or every user: `k` rows for each."""
        from hypersar.api.batches import answer_frame

        shape = Request(**shaped(k, include_seen, allow, deny, where, offset))
        return answer_frame(self.ranker, requests, shape)

    def converse(
        self,
        user: object = None,
        query: str | None = None,
        *,
        history: Iterable[object] = (),
        k: int = 10,
        method: str = "default",
        include_seen: bool | None = None,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
    ) -> Conversation:
        """Start a ranking that can be refined with `dislike`, `like` and `undo`."""
        shape = shaped(k, include_seen, allow, deny, where, 0)
        return Conversation(self.ranker, Request(*_asker(user, query, history), **shape), method)

    def similar(
        self,
        item: object,
        k: int = 10,
        *,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
        offset: int = 0,
    ) -> pd.DataFrame:
        """Return the items most like `item`, as `item`, `title`, `score`."""
        shape = Request(**shaped(k, None, allow, deny, where, offset))
        return similar(self.ranker, as_id(item), shape).to_frame()

    def keyphrases_of(self, item: object) -> list[str]:
        """Return the keyphrases that describe an item best."""
        return self.ranker.keyphrases.of_item(self.ranker.item_number(as_id(item)))

    def evaluate(self, rows: Source, *, against: "Model | None" = None) -> dict[str, Any]:
        """Replay later rows of the log, and return metrics like a run's under "test".

        Args:
            rows: A frame or a file. Rows that a model holds are left out, and counted as
                "held_rows".
            against: Another model. This adds "against": the paired "difference" in NDCG@10, and
                its 95% "interval".
        """
        from hypersar.api.evaluate import evaluate_later

        if not isinstance(against, Model | None):
            raise HypersarError("against takes a model, such as hypersar.load('live').")
        return evaluate_later(self.ranker, rows, None if against is None else against.ranker)

    def update(
        self,
        rows: Source | None = None,
        *,
        items: Source | None = None,
        catalogue: Source | None = None,
        remove: Iterable[object] = (),
        forget: Iterable[object] = (),
    ) -> "Model":
        """Return a newer model, with no training. Files are read as the model's own were.

        Args:
            rows: More of the log. Rows that the model holds count once.
            items: New or changed items. A blank cell leaves what is held.
            catalogue: The whole catalogue as it is now. Absent items are withdrawn, and a blank
                cell clears what is held.
            remove: Items to withdraw, until `items` or `catalogue` lists them again.
            forget: Users to erase. Their rows are left out of every later update too.
        """
        from hypersar.api.update import update

        return Model(update(self.ranker, rows, items, catalogue, as_ids(remove), as_ids(forget)))

    def item_vectors(self) -> np.ndarray:
        """Return a vector for each of `items.names`. Times a context's, it is the model's score."""
        return dot_product(self.ranker.scorer, "vectors").items.copy()

    def context_vector(
        self, user: object = None, query: str | None = None, *, history: Iterable[object] = ()
    ) -> np.ndarray:
        context = self.ranker.context(Request(*_asker(user, query, history)))
        return dot_product(self.ranker.scorer, "vectors").vector(context)


def _unpickle(groups: dict[str, dict[str, Any]]) -> Model:
    return Model(from_groups(groups))


def _asker(user: object, query: object, history: object) -> tuple[str | None, str, list[str]]:
    return as_id(user) or None, spell(query), as_ids(history)


def shaped(
    k: int, include_seen: bool | None, allow: object, deny: object, where: Where, offset: int
) -> dict[str, Any]:
    """Return the fields of a request that say which items, and how many."""
    return {
        "k": k,
        "include_seen": None if include_seen is None else bool(include_seen),
        "allow": None if allow is None else as_ids(allow),
        "deny": as_ids(deny),
        "where": {} if where is None else where,
        "offset": offset,
    }
