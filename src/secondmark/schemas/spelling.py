"""How names, marks and flags in a file are read, whatever their spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_PLACEHOLDER = re.compile(r"\{(?:(item)|position(?::0(\d))?)\}")
_DECORATED = re.compile(r"([0-9]+)[.,]0+|'(.+)|=\"(.+)\"")


def is_pattern(header: str) -> bool:
    return bool(_PLACEHOLDER.search(header))


def fill_pattern(header: str, item: str, position: int) -> str:
    """One item's header, from a pattern with {item}, {position} or, for leading zeros, {position:02}."""
    return _PLACEHOLDER.sub(lambda found: item if found[1] else str(position).zfill(int(found[2] or 0)), header)


def plain_name(name: str) -> str:
    """A column or item name with its letter case and spacing set aside."""
    return re.sub(r"\s+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def plain_word(text: str) -> str:
    """A role or an event with its letter case and punctuation set aside."""
    return re.sub(r"[\W_]+", "", text.casefold())


def plain_mark(text: str) -> str:
    """A mark with its letter case, padding and number format (01, 1.0) set aside."""
    return re.sub(r"^0*([1-9][0-9]*|0)(?:[.,]0+)?$", r"\1", text.strip().upper())


def tally(texts: Iterable[str], counts: Iterable[int]) -> Counter[str]:
    """How often each plain mark occurs, from how often each text does."""
    marks: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        marks[plain_mark(text)] += int(count)
    return +marks


def undecorated(text: str) -> str:
    """An id without what spreadsheets and data frames put around a number: 101.0, '101 and ="101" are all 101."""
    found = _DECORATED.fullmatch(text)
    return found[found.lastindex or 0] if found else text


def listed_marks(mark: str) -> set[str]:
    """The options in a plain mark such as CE, A|B, [A|B] or 1|3. Bare digits may be a code, unless they are 1234."""
    parts = re.split(r"[|,;/+& ]+", mark.strip("[]() "))
    if len(parts) == 1 and (parts[0].isalpha() or (len(parts[0]) > 3 and "123456789".startswith(parts[0]))):
        parts = list(parts[0])
    is_list = 1 < len(parts) == len(set(parts)) and all(re.fullmatch("[A-L]|[0-9]{1,2}", part) for part in parts)
    return set(parts) if is_list else set()


def is_set(flag: str) -> bool:
    return plain_mark(flag) not in {"", "0", "-", ".", "N", "NO", "F", "FALSE", "NA", "N/A", "NONE", "NULL"}
