"""The words of dates in the European languages, from dateparser's tables."""

import re
import unicodedata
from functools import cache

from .survey import Survey

_NAMES = "january february march april may june july august september october november december"
_FILLERS = "skip year monday tuesday wednesday thursday friday saturday sunday"
_LANGUAGES = "en de-AT fr es it pt nl sv da nb fi pl cs sk hu ro tr el ru uk"
_WORD = re.compile(r"[^\W\d]+")
MONTHS = {name[:3]: name for name in _NAMES.split()}


def date_words(cells: Survey, name: str) -> dict[str, str]:
    """The table of the column's language; none if strptime reads the column as it is."""
    shape = r"regexp_replace(lower(cell[:60]), '\d', '0', 'g') as shape"
    shapes = cells.of(name).select(shape).aggregate("shape, count(*) as n").order("n desc, shape")
    text = "\n".join(shape for shape, _ in shapes.limit(200).fetchall() if "0" in shape)
    found = set(_WORD.findall(text))
    # Gen 10 and Gen 11 are not in January.
    if found <= MONTHS.keys() or (len(found) == 1 and not re.search("0000|0[^0\n]+0", text)):
        return {}
    tables = map(_words, _LANGUAGES.split())
    best = max(tables, key=lambda words: sum(1 + bool(words[w]) for w in found & words.keys()))
    return best if any(len(word) > 2 and best.get(word, word) != word for word in found) else {}


@cache
def _words(language: str) -> dict[str, str]:
    """A month becomes its English abbreviation. A weekday, or a word such as "of", is left out."""
    from dateparser.languages import default_loader

    names, words = default_loader.get_locale(language).info, dict[str, str]()
    for short, key in [*(("", key) for key in _FILLERS.split()), *MONTHS.items()]:
        spelt = " ".join(names.get(key, [])).lower()
        plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spelt))
        words |= dict.fromkeys(_WORD.findall(f"{spelt} {plain}"), short)
    return words
