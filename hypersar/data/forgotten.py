"""The people whom a model must leave out for good. Only digests of their ids are kept."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import regex

# An export that has met a blank cell may write 17 as 17.0.
FLOAT_ENDING = regex.compile(r"(?<=^\d+)\.0+$")


@dataclass(frozen=True)
class Forgotten:
    digests: frozenset[str] = frozenset()

    @classmethod
    def of(cls, users: Iterable[str]) -> "Forgotten":
        return cls(frozenset(map(_digest, users)))

    def __or__(self, other: "Forgotten") -> "Forgotten":
        return Forgotten(self.digests | other.digests)

    def __contains__(self, user: str) -> bool:
        return bool(self.digests and user) and _digest(user) in self.digests

    def covers(self, users: pd.Series | np.ndarray) -> np.ndarray:
        """Return whether each id is a forgotten person's."""
        codes, distinct = pd.factorize(users)
        return np.array([user in self for user in distinct], bool)[codes]


NOBODY = Forgotten()


def _digest(user: str) -> str:
    # The personalisation keeps public tables of hashed e-mail addresses from matching.
    text = FLOAT_ENDING.sub("", user).encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=12, person=b"hypersar").hexdigest()
