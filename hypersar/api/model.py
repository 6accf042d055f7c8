"""The model that users hold."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypersar.api.arguments import Where, shaped, who_asks
from hypersar.api.conversation import Conversation
from hypersar.data.ids import Ids, as_id, as_ids
from hypersar.data.readers.frames import Source
from hypersar.ranking.answers import rank
from hypersar.ranking.contexts import context_of, event_types
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.ranking.similar import similar
from hypersar.signals.scorers.dot import dot_product
from hypersar.storage.groups import from_groups, to_groups
from hypersar.storage.model_folder import load_ranker
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)


class Model:
    """A fitted model. Get one from `hypersar.fit` or `hypersar.load`. It never changes."""

    def __init__(self, ranker: Ranker) -> None:
        self.ranker = ranker
        self._has_warned = False

    def __repr__(self) -> str:
        return f"<{self.about['model']} model: {len(self.users)} users, {len(self.items)} items>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (to_groups(self.ranker),)

    @cached_property
    def users(self) -> Ids:
        """The users' ids, in `names`."""
        return Ids(filter(None, self.ranker.users.names))

    @property
    def events(self) -> list[str]:
        """The event types that a history may have. There are none if the log had none."""
        return event_types(self.ranker)

    @property
    def items(self) -> Ids:
        """The items' ids, in `names`. Withdrawn items keep their places."""
        return self.ranker.items

    @property
    def about(self) -> dict[str, Any]:
        """How it was fitted, how many rows it holds, and after an update whether a fit is due."""
        return self.ranker.about

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        """Open a saved model or a run folder."""
        return cls(load_ranker(Path(path).expanduser()))

    def save(self, path: str | Path) -> None:
        """Write the model to a folder. An earlier model there is replaced only on success.

        That one is kept for `hypersar rollback`, and whom it has forgotten stays forgotten.
        """
        from hypersar.api.replacing import save

        save(self.ranker, Path(path).expanduser())

    def rank(self, request: Request) -> Ranking:
        """As `recommend`, with no DataFrame, for a request whose ids are text already."""
        return rank(self.ranker, request)

    def recommend(
        self,
        user: object = None,
        query: str | None = None,
        *,
        history: Iterable[object] = (),
        session: object = None,
        dislike: Iterable[str] = (),
        like: Iterable[str] = (),
        k: int = 10,
        include_seen: bool | None = None,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
        offset: int = 0,
        boost: Sequence[Mapping[str, Any]] = (),
        pin: Mapping[Any, int] | None = None,
        group_by: str | None = None,
        diversity: float = 0.0,
        sort: str | None = None,
        matches_only: bool = False,
        facets: Iterable[str] = (),
        total: bool = True,
    ) -> pd.DataFrame:
        """Recommend, or with a query search.

        Args:
            user: An id from the log. Anyone else is ranked from their history, or by popularity.
            query: Words to search by.
            history: What they did since their stored rows, oldest first. An entry is an id, or a
                dict of "item" and any of "event", "time", "weight" and "session", as in the log.
                With no event it is of the target type, and with no session it is of the present
                visit. Neighbouring entries of one time are one basket.
            session: The id of the present visit. By default it is that of the last entry.
            dislike: Keyphrases. Items that plainly have one come last, and those like them fall.
            like: Keyphrases. Items that plainly have one come first, and those like them rise.
            k: How many items.
            include_seen: Whether items that the person has may be shown. By default they may if
                the log's people come back to items, or if the query names them.
            allow: Show only these items.
            deny: Never show these items.
            where: Conditions on attributes, which must all hold. Each is a value, a list of values,
                or a dict of "min", "max" and "not": `{"colour": ["red", "blue"], "price":
                {"max": 40}, "released": {"min": "2024-01-31"}, "brand": {"not": ["Acme"]}}`.
            offset: How many of the best to skip, for a later page.
            boost: Dicts such as `{"where": {"brand": "Acme"}, "by": 2}`, which multiply the odds
                of some items. Under 1 buries them. "items" takes a list of ids.
            pin: Items and their places, from 1: `{"sku-9": 1}`. A filter beats a pin.
            group_by: An attribute, of each of whose values only the first item is shown.
            diversity: From 0 to 1, how far an item gives way while a like title is just above it.
            sort: An attribute, such as "price", or "-price" for the greatest first.
            matches_only: Whether to leave out the items that would only fill a search's list.
            facets: Attributes whose values are to be counted, over all the items that match.
            total: Whether to count the results that match.

        Returns:
            A frame of `item`, `title` and `score`, in order. Its `attrs` have `total` and `facets`,
            and say how they were found: `source`, `matches`, `corrections` and so on.
        """
        rules: dict[str, Any] = {
            "boost": boost,
            "pin": pin,
            "group_by": group_by,
            "diversity": diversity,
        }
        rules |= {"sort": sort, "matches_only": matches_only, "facets": facets, "total": total}
        shape = shaped(k, include_seen, allow, deny, where, offset, **rules)
        critiques: dict[str, Any] = {"dislike": as_ids(dislike), "like": as_ids(like)}
        ranking = self.rank(
            Request(**who_asks(user, query, history, session), **critiques, **shape)
        )
        if ranking.unknown_user and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "User %r is not in the log: ranked by %s. From here on only attrs['unknown_user'] "
                "says so.",
                user,
                ranking.source,
            )
        return ranking.to_frame()

    def recommend_many(
        self,
        requests: Source | None = None,
        k: int = 10,
        include_seen: bool | None = None,
        *,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
        offset: int = 0,
        total: bool = False,
        **rules: Any,
    ) -> pd.DataFrame:
        """Answer many requests, each as `recommend` would, but far more quickly.

        Args:
            requests: A frame with any of `user`, `query`, `session` and `history`, which holds
                lists of entries. With none, every user makes one request.
            k, include_seen, allow, deny, where, offset, total: As in `recommend`, for all.
            **rules: Its boost, pin, group_by, diversity, sort, matches_only and facets.

        Returns:
            Up to `k` rows for each request: `user`, `query`, `rank`, `item`, `title`, `score`,
            `source`, `matches`, and the `request`'s number from 0. `total` and `facets`, which
            is JSON text, follow if they are asked for.
        """
        from hypersar.api.batches import answer_frame

        shape = Request(**shaped(k, include_seen, allow, deny, where, offset, total=total, **rules))
        return answer_frame(self.ranker, requests, shape)

    def converse(
        self,
        user: object = None,
        query: str | None = None,
        *,
        history: Iterable[object] = (),
        session: object = None,
        k: int = 10,
        method: str = "default",
        include_seen: bool | None = None,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
        offset: int = 0,
        **rules: Any,
    ) -> Conversation:
        """Start a ranking that can be refined with `dislike`, `like` and `undo`.

        Args:
            method: How critiques act: "default", "filter", or one of the critiquing paper's
                "uac", "bac", "llc-score", "llc-rank" and "llc-rank-static".
            user, query, history, session, k, include_seen, allow, deny, where, offset: As in
                `recommend`.
            **rules: Its boost, pin, group_by, diversity, sort, matches_only, facets and total.
        """
        shape = shaped(k, include_seen, allow, deny, where, offset, **rules)
        request = Request(**who_asks(user, query, history, session), **shape)
        return Conversation(self.ranker, request, method)

    def similar(
        self,
        item: object,
        k: int = 10,
        *,
        dislike: Iterable[str] = (),
        like: Iterable[str] = (),
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
        where: Where = None,
        offset: int = 0,
        **rules: Any,
    ) -> pd.DataFrame:
        """Find the items most like one, by the model's vectors or else by their content.

        Args:
            item: An id from the catalogue.
            k, dislike, like, allow, deny, where, offset: As in `recommend`.
            **rules: Its boost, pin, group_by, diversity, sort, facets and total.

        Returns:
            A frame of `item`, `title` and `score`, which is a cosine but for boosts and critiques.
        """
        shape = shaped(k, None, allow, deny, where, offset, **rules)
        request = Request(dislike=as_ids(dislike), like=as_ids(like), **shape)
        return similar(self.ranker, as_id(item), request).to_frame()

    def keyphrases_of(self, item: object) -> list[str]:
        """Return the keyphrases that describe an item best."""
        return self.ranker.keyphrases.of_item(self.ranker.item_number(as_id(item)))

    def evaluate(
        self, rows: Source, *, against: "Model | None" = None, update_every: object = None
    ) -> dict[str, Any]:
        """Replay later rows of the log, and return metrics like a run's under "test".

        Args:
            rows: A frame or a file. Rows that a model holds are left out, and counted as
                "held_rows".
            against: Another model. This adds "against", which has the paired "difference" in
                NDCG@10 and its 95% "interval", and the verdict "is_worse". If too few people have
                later rows, the verdict is on that model's own "latest_rows".
            update_every: A length of time, such as "1d" or "6h". Each such period's rows are
                scored, and then taken in by an update, as in a shop. The model is not changed.
        """
        from hypersar.api.evaluate import evaluate_later

        if not isinstance(against, Model | None):
            raise HypersarError("against takes a model, such as hypersar.load('live').")
        other = None if against is None else against.ranker
        return evaluate_later(self.ranker, rows, other, update_every)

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
            remove: Items to withdraw, until `items` or `catalogue` lists them again. A rollback
                does not.
            forget: Users to erase. Their rows are left out of every later update too.
        """
        from hypersar.api.update import update

        return Model(update(self.ranker, rows, items, catalogue, as_ids(remove), as_ids(forget)))

    def item_vectors(self) -> np.ndarray:
        """Return a vector for each of `items.names`. Times a context's, it is the model's score."""
        return dot_product(self.ranker.scorer, "vectors").item_vectors().copy()

    def context_vector(
        self, user: object = None, query: str | None = None, *, history: Iterable[object] = ()
    ) -> np.ndarray:
        """Return the vector of a request, as in `recommend`, for an index of `item_vectors`."""
        context = context_of(self.ranker, Request(**who_asks(user, query, history)))
        return dot_product(self.ranker.scorer, "vectors").context_vector(context)


def _unpickle(groups: dict[str, dict[str, Any]]) -> Model:
    return Model(from_groups(groups))
