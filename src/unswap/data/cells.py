"""Tell what a cell or a column looks like: a usual name, a number, a label or prose."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_TEXT = """text sentence review message comment content body tweet headline prompt document post sms utterance
    description reviewtext commenttext perturbedtext v2 texte texto testo tekst текст 文本"""
_LABEL = """label labels goldlabel class target category sentiment polarity y classindex intent groundtruthoutput v1
    etiqueta étiquette klasse classe clase метка 标签"""
_ROLES = dict.fromkeys(_TEXT.split(), "text") | dict.fromkeys(_LABEL.split(), "label")
PAIRS = [
    ("text", "textpair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("texta", "textb"),
]
YES_OR_NO = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
_DATE = re.compile(r"\d+[-/.:]\d+[-/.:]\d[-+\d:.TZ ]*(?:[AP]M|UTC)?")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")  # Thai to Chinese


def as_text(value: Any) -> str:
    if value is None or value != value:  # NaN is how pandas leaves a cell empty
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def key(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def role(name: str) -> str | None:
    """Whether a header cell is a usual name for the "text" or for the "label"."""
    if len(name) >= 30 or ends_like_a_sentence(name):
        return None
    plain = key(name)
    return _ROLES.get(plain) or ("text" if any(plain in pair for pair in PAIRS) else None)


def name_parts(name: str) -> list[str]:
    """The words in a name such as review_body, reviewBody or data.review."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())


def ends_like_a_sentence(cell: str) -> bool:
    return cell.rstrip().endswith((".", "!", "?", "\u3002"))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell.strip()))


def word_count(cell: str) -> int:
    """About how many words a cell starts with, also in scripts that put no spaces between them."""
    start = cell[:500]
    return max(len(start.split()), len(_UNSPACED.findall(start)) // 2)


def looks_like_labels(column: Iterable[str]) -> bool:
    """Short values that repeat."""
    filled = [cell.strip().casefold() for cell in column if cell.strip()]
    distinct = set(filled)
    if not 0 < len(distinct) <= 0.7 * len(filled):
        return False
    return sum(word_count(cell) <= 3 for cell in distinct) >= 0.9 * len(distinct)


def looks_like_prose(column: Sequence[str]) -> bool:
    filled = [cell for cell in column if cell and not is_date(cell)]
    return sum(word_count(cell) > 1 for cell in filled) > len(filled) / 4
