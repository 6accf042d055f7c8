"""The analyser: how the index, the model, spelling and completion all read text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from hypersar.data.catalogue import Catalogue
from hypersar.text.languages import dictionary, language_code, language_of, snowball
from hypersar.text.markup import without_markup
from hypersar.text.synonyms import Synonyms, read_synonyms
from hypersar.text.terms import NUMERALS, fold, letter_pairs, terms
from hypersar.util.settings import TextSettings


@dataclass(frozen=True)
class Analyser:
    """Turns text into terms, and terms into stems. It is saved with a model.

    language: An ISO 639-1 code.
    rules: The lines of a synonyms file.
    html: Whether the catalogue's text may have markup.
    """

    language: str = "en"
    rules: Sequence[str] = ()
    html: bool = True

    @classmethod
    def of(cls, settings: TextSettings) -> "Analyser":
        rules = [] if settings.synonyms is None else read_synonyms(Path(settings.synonyms))
        return cls(language_code(settings.language), rules, settings.html)

    def readable(self, catalogue: Catalogue) -> Catalogue:
        return without_markup(catalogue) if self.html else catalogue

    def item_terms(self, text_terms: list[str]) -> list[str]:
        """Return what an item with these terms is indexed by."""
        return text_terms + letter_pairs(text_terms) + self.synonyms.concepts(text_terms)

    def query_terms(self, text_terms: list[str]) -> list[str]:
        """Return what a query with these terms looks for."""
        replaced = self.synonyms.replaced(text_terms)
        return replaced + letter_pairs(replaced)

    def stem(self, term: str) -> str:
        return _stem(term, self.language)

    def stems(self, query: str) -> tuple[str, ...]:
        """Return what two queries share if they differ only in forms, marks and synonyms."""
        return tuple(map(self.stem, self.synonyms.replaced(terms(query))))

    def is_ordinary(self, term: str) -> bool:
        """Whether a term is in the language's dictionary."""
        return term in dictionary(language_of(term, self.language))

    def is_common(self, term: str) -> bool:
        return dictionary(language_of(term, self.language)).get(term, False)

    @cached_property
    def synonyms(self) -> Synonyms:
        return Synonyms(self.rules, self.stem)


@lru_cache(2**17)
def _stem(term: str, language: str) -> str:
    language = language_of(term, language)
    # Other languages' endings have accents, where English has them only by chance.
    return NUMERALS.get(term) or fold(snowball(fold(term) if language == "en" else term, language))
