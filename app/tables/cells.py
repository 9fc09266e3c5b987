"""One value of a table, and when two of them are the same."""

import math
import re
import unicodedata
from typing import TypeAlias

Cell: TypeAlias = str | int | float | bool | None

EXACT_INTEGERS = 2**53
"""A float holds every whole number below this. Longer ones are ids."""

_NOT_A_NUMBER = ("", "NaN", "nan")
_DECIMAL = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.([0-9]+))?(e[+-][0-9]{1,3})?")
_INVISIBLE = re.compile(r"[\u200b\u2060\ufeff\x00]")


def tidy(text: str) -> str:
    """Without the differences that nobody can see."""
    if text.isascii() and "\0" not in text:
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).strip())


def is_blank(cell: Cell) -> bool:
    return tidy(cell) in _NOT_A_NUMBER if isinstance(cell, str) else cell is None or cell != cell


def canonical(cell: Cell) -> str:
    """The text that categories compare by: CSV `1` is JSON `1` and `1.0`, and `007` stays `007`."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if not isinstance(cell, str):
        return str(cell).lower()
    text = tidy(cell)
    if len(text) in (4, 5) and text.lower() in ("true", "false"):
        return text.lower()
    if not (number := _DECIMAL.fullmatch(text)):
        return text
    whole, fraction, exponent = number.groups("")
    if not exponent and not fraction.strip("0"):
        return "0" if whole == "-0" else whole
    return canonical(float(text)) if len(text) <= 24 and math.isfinite(float(text)) else text


def loose(category: str) -> str:
    """What is left of a category without its case, spacing, Unicode form and final period."""
    folded = unicodedata.normalize("NFKC", category).casefold()
    return "".join(folded.split()).removesuffix(".")


def shown(cell: object) -> str:
    """A user's value, fit to repeat in a message."""
    text = repr(cell[:200] if isinstance(cell, str) else cell)
    return text if len(text) <= 80 else f"{text[:77]}..."


def listed(cells: list[str], most: int = 10) -> str:
    more = f" and {len(cells) - most:,} more" if len(cells) > most else ""
    return ", ".join(map(shown, cells[:most])) + more
