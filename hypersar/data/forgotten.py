"""The suppression list: the people whom a model must leave out for good, and their sessions."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hypersar.data.events import NO_SESSION
from hypersar.data.ids import FLOAT_ENDING
from hypersar.data.log import Log


@dataclass(frozen=True)
class Forgotten:
    """`digests` are hashes of the users' ids, and `sessions` are the keys of their sessions.

    A row with no user is a forgotten person's if it is in one of those sessions.
    """

    digests: frozenset[str] = frozenset()
    sessions: frozenset[int] = frozenset()

    @classmethod
    def of(cls, users: Iterable[str]) -> "Forgotten":
        return cls(frozenset(map(_digest, users)))

    def __or__(self, other: "Forgotten") -> "Forgotten":
        return Forgotten(self.digests | other.digests, self.sessions | other.sessions)

    def __le__(self, other: "Forgotten") -> bool:
        return self.digests <= other.digests and self.sessions <= other.sessions

    def __contains__(self, user: str) -> bool:
        return bool(self.digests and user) and _digest(user) in self.digests

    def covers(self, users: pd.Series | np.ndarray) -> np.ndarray:
        """Return a mask of the ids that are a forgotten person's."""
        codes, distinct = pd.factorize(users)
        return np.array([user in self for user in distinct], bool)[codes]

    def removed_from(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return a frame without the rows whose `user` is a forgotten person."""
        return frame[~self.covers(frame["user"])]

    def find(self, users: np.ndarray, sessions: np.ndarray) -> tuple[np.ndarray, "Forgotten"]:
        """Return a mask of the forgotten people's rows, and this list with those rows' sessions.

        Args:
            users: Each row's user id, which is blank if it has none.
            sessions: Each row's session key.
        """
        is_named = self.covers(users)
        known = self.sessions.union(sessions[is_named].tolist()) - {NO_SESSION}
        is_signed_out = (users == "") & np.isin(sessions, np.array(list(known), np.int64))
        return is_named | is_signed_out, replace(self, sessions=known)

    def with_sessions_in(self, sign_ins: pd.DataFrame) -> "Forgotten":
        """Add the sessions that a frame of `user` and `session` shows these people in."""
        return self.find(sign_ins["user"].to_numpy(object), sign_ins["session"].to_numpy())[1]

    def users_in(self, log: Log) -> tuple[np.ndarray, "Forgotten"]:
        """Return the numbers of a log's forgotten users and guests, and the list as `find` does."""
        rows, grown = self.find(log.users.spelt(log.user), log.session)
        return np.union1d(log.user[rows], np.flatnonzero(self.covers(log.users.names))), grown


NOBODY = Forgotten()


def no_sign_ins() -> pd.DataFrame:
    """Return an empty frame of sign-ins.

    A sign-in is a `user` and a `session` key that only a dropped row ties together, such as a
    login with no item, or a refund. It is kept so that the session is forgotten with its user.
    """
    return pd.DataFrame({"user": pd.Series(dtype=str), "session": np.zeros(0, np.int64)})


def _digest(user: str) -> str:
    # The personalisation keeps public tables of hashed e-mail addresses from matching.
    text = FLOAT_ENDING.sub("", user).encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=12, person=b"hypersar").hexdigest()
