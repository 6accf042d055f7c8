"""Recognise currencies and units of measure by their symbols and names in Unicode's CLDR."""

import re
from functools import cache

from babel import Locale
from babel.numbers import list_currencies
from babel.units import format_unit

# The first language to use a spelling decides what it means.
LANGUAGES = (
    *("en", "en_GB", "de", "fr", "es", "it", "pt", "nl", "pl", "cs", "ru", "tr", "ja", "zh"),
    *("id", "ms", "uk"),
)
# Kelvins, amperes and bytes are left out: 4K, 34A and 32B are not amounts.
MEASURES = (
    *("milligram", "gram", "kilogram", "tonne", "ounce", "pound", "carat"),
    *("milliliter", "centiliter", "deciliter", "liter", "fluid-ounce", "gallon"),
    *("millimeter", "centimeter", "meter", "kilometer", "inch", "foot", "yard", "mile"),
    *("square-meter", "square-foot", "kilobyte", "megabyte", "gigabyte", "terabyte"),
    *("watt", "kilowatt", "kilowatt-hour", "volt", "hertz", "megahertz", "gigahertz"),
    *("second", "minute", "hour", "day", "week", "month", "year"),
    *("percent", "celsius", "fahrenheit", "kilocalorie"),
)
# Any other single letter is more often part of a code, such as 5G, 2T or 3M.
LETTERS = {"g": "gram", "l": "liter", "L": "liter", "m": "meter", "h": "hour", "W": "watt"}
# Common spellings that CLDR lacks. Several currencies share "kr".
OTHERS = {"V": "volt", '"': "inch", "mah": "mah", "pc": "piece"}
OTHER_MONEY = {"kr": "KR", "rs": "INR", "euro": "EUR", "fr": "CHF", "lei": "RON"}
OTHER_MONEY |= {"руб": "RUB", "円": "JPY"}


def unit_of(spelt: str) -> str | None:
    """Return a currency's code in upper case, a measure's name in lower case, or None.

    >>> [unit_of(text) for text in ("R$", "EUR", "KG", "kilograms", "XL", "K")]
    ['BRL', 'EUR', 'kilogram', 'kilogram', None, None]
    """
    if not spelt:
        return None
    units, key = _units(), _key(spelt)
    if found := units.get(spelt) or units.get(key):
        return found
    if re.fullmatch(r"[A-Z]{1,3}[$£]", spelt):
        return spelt
    return units.get(key.removesuffix("s")) if len(key) > 2 else None


def is_currency(unit: str | None) -> bool:
    """Whether a result of `unit_of` is a currency."""
    return unit is not None and unit.isupper()


def _key(spelt: str) -> str:
    bare = re.sub(r"[\s.]", "", spelt)
    return bare.casefold() if len(bare) > 1 else bare


@cache
def _units() -> dict[str, str]:
    found = {code: code for code in list_currencies()}
    found |= {code.lower(): code for code in ("USD", "EUR", "GBP", "CAD", "AUD", "CHF")}
    found |= LETTERS | OTHERS | OTHER_MONEY
    for locale in map(Locale.parse, LANGUAGES):
        spellings = [(one, code) for code, one in locale.currency_symbols.items() if one != code]
        spellings += [
            (format_unit(count, measure, length, locale=locale).replace(str(count), ""), measure)
            for measure in MEASURES
            for length in ("short", "long")
            for count in (1, 5)
        ]
        for spelt, unit in spellings:
            if not re.fullmatch("[A-Za-z]?", key := _key(spelt)):
                found.setdefault(key, unit)
    return found
