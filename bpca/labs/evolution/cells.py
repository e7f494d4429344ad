"""What a table's cells mean: numbers as people write them, words, and marks for a missing value."""

import re
import unicodedata

import pandas as pd

from bpca.errors import BpcaError

_DASHES = ("-", "–", "—")
_MISSING = {"", "?", *_DASHES, "na", "n/a", "#n/a", "nan", "null", "<na>"}
_ANSWERS = {"yes", "no", "true", "false", "pos", "neg"}
_SIGNS = re.compile(r"[%$€£¥]")
_NEGATIVE = re.compile(r"^\( ?([\d.,].*?) ?\)$|^([\d.,].*\d) ?-$")
_UNIT = re.compile(r"^([-+\d.,'’ ]*\d) ?([^\W\d]\D{0,7}|°\D?)$")
_CURRENCY_MARKS = {r"[$£¥].*,|,.*[$£¥]": ".", r"€.*\.|\..*€": ","}
"""The decimal mark where dollars have a comma, or euros a point, before three digits."""


def _number(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|\d+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?", re.ASCII)


_NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}


def tidy(cell: str) -> str:
    """One spelling for cells that mean the same."""
    text = unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").replace("\0", "")
    return " ".join(text.removeprefix("'").split())


def printable(text: str) -> str:
    """A user's text, short and with no terminal controls."""
    shown = "".join(filter(str.isprintable, text[:40]))
    return f"{shown}…" if len(text) > 40 else shown


def quoted(text: str) -> str:
    return f"“{printable(text)}”"


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _NUMBERS.values())


def words(cells: pd.Series) -> pd.Series:
    """The cells that hold a value, as classes. 1.0 and 1 are alike.

    A dash or NA is a value where there is at most one other. So is a dash beside a plus, and NA
    among other short codes, such as EU and APAC.
    """
    found = cells.map(tidy).str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    is_value = ~found.isin(_MISSING)
    others = set(found[is_value])
    are_codes = cells[is_value].str.fullmatch("[A-Z]{2,5}").all() and not others & _ANSWERS
    if len(others) < 2 or "+" in others:
        is_value |= found.isin(_DASHES)
    if are_codes or found[is_value].nunique() < 2:
        is_value |= found == "na"
    return found[is_value]


def numerals(cells: pd.Series) -> pd.Series:
    """The cells that hold a value, without currency signs or the column's one unit."""
    bare = cells.map(_bare)
    bare = bare[~bare.isin(_MISSING)]
    parts = bare.str.extract(_UNIT)
    has_unit = parts[1].nunique() == 1 and parts[1].count() > len(bare) / 2
    return parts[0].fillna(bare) if has_unit else bare


def _bare(cell: str) -> str:
    """Accountants write −5 as (5) or 5-, and no money as a currency sign and a dash."""
    text, signs = _SIGNS.subn("", tidy(cell))
    text = re.sub(r"^- ", "-", text.strip())
    return "0" if signs and text in _DASHES else _NEGATIVE.sub(r"-\1\2", text)


def needed_mark(found: pd.Series) -> str | None:
    """The decimal mark that more of these numerals need, if one does. 1,234 could take either."""
    point, comma = (sum(bool(p.fullmatch(c)) for c in found.unique()) for p in _NUMBERS.values())
    return None if point == comma else "." if point > comma else ","


def unsettled_mark(cells: pd.Series, found: pd.Series) -> str:
    """The decimal mark of a column, in a table where no cell needs either."""
    unclear = found[found.str.contains("[.,]") & found.map(is_number)]
    if unclear.empty:
        return "."
    for pattern, mark in _CURRENCY_MARKS.items():
        if cells[unclear.index].str.contains(pattern).all():
            return mark
    # Among numbers that are all like 1.234, the other reading would only change the unit.
    if found[found != "0"].str.contains(".", regex=False).all():
        return "."
    line, separator = unclear.index[0], "comma" if "," in unclear.iloc[0] else "point"
    raise BpcaError(
        f"On line {line}, the {separator} in {quoted(cells[line])} could mark decimals or "
        "thousands. Choose the decimal mark: on the page, or with --decimal."
    )


def numbers(cells: pd.Series, found: pd.Series, mark: str) -> pd.Series:
    """The values of a column's numerals."""
    fitting = found[found.map(_NUMBERS[mark].fullmatch).notna()]
    digits = fitting.str.replace(rf"[^-+\de{mark}]", "", regex=True)
    values = digits.str.replace(mark, ".").astype(float).reindex(found.index)
    if len(wrong := cells[found.index[~(values.abs() < 1e100)]]):
        raise BpcaError(
            f"Line {wrong.index[0]} has {quoted(wrong.iloc[0])} in the column "
            f"{quoted(str(cells.name))}, which holds numbers with “{mark}” for decimals. Mend or "
            "empty that cell, or leave the column out."
        )
    return values
