"""Work out which columns hold the text and the label, and ask when two are likely."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from statistics import fmean

from unswap.data.cells import (
    PAIRS,
    YES_OR_NO,
    as_text,
    is_date,
    is_number,
    key,
    looks_like_labels,
    looks_like_prose,
    name_parts,
    role,
    word_count,
)
from unswap.data.columns import Columns
from unswap.data.labels import missing_labels, spelled
from unswap.data.layout import Layout
from unswap.data.nested import ABSENT, Row, field, paths
from unswap.errors import InputError

Values = dict[str, list[str]]  # the first cells of each column

# These names are as often about a product or an article as about the task.
_VAGUE_NAMES = {"description", "headline", "prompt", "category"}
_LABEL_HINTS = {"is", "has", "label", "class", "sentiment", "spam", "toxic"}
_TRUTH_HINTS = {"true", "truth", "gold", "actual", "correct", "corrected", "expected", "real", "human", "manual"}
_TRUTH_NAMES = {"truth", "groundtruth", "gold", "actual", "expected"}
# Beside another text, each of these is likely to be half of a pair.
_FIRST_HALVES = {"question", "premise", "sentence1", "question1", "texta"}
_SECOND_HALVES = {"answer", "response", "reply", "completion", "passage", "context", "evidence"}
_ABOUT_THE_ROW = {"id", "user", "username", "author", "date", "time", "url", "source"}
_SPEAKERS = {"user", "human"}
_NEVER_A_LABEL = {"split", "lang", "language", "note", "notes", "remark", "remarks"}
# Columns of yes or no with such names may be several opinions on one label. "column 2" is one that has no name.
_OPINIONS = {"pred", "predicted", "prediction", "annotator", "rater", "reviewer", "vote", "model", "column"}


class UnknownColumnError(InputError):
    """A column that the user named is not in the rows seen so far."""


def choose_columns(sample: Sequence[Row], layout: Layout, *, labelled: bool) -> Columns:
    names = list(dict.fromkeys(chain.from_iterable(map(paths, sample))))
    values = {name: [cell_text(row, name) for row in sample] for name in names}
    text = _named(layout.text_column, names, sample, "text")
    pair = _named(layout.pair_column, names, sample, "pair")
    labels = [] if layout.ignores_labels else _named_labels(layout, names, sample)
    if not text:
        free = _without(values, *labels, pair)
        text, usual_pair = _pair_columns(free) or (_text_column(free), None)
        pair = pair or usual_pair
    if labelled and not labels and not layout.ignores_labels:
        labels = _label_columns(_without(values, text, pair))
    marked = "result_type" in names and text in ("original_text", "perturbed_text")
    return Columns(text, pair, tuple(labels), marked=marked)


def cell_text(row: Row, path: str) -> str:
    value = field(row, path)
    return "" if value is ABSENT or isinstance(value, bytes) else as_text(value).strip()


def _named(given: str | int | None, names: Sequence[str], sample: Sequence[Row], kind: str) -> str | None:
    if given is None or given == "":
        return None
    wanted = str(given)
    matches = [name for name in names if name == wanted] or [name for name in names if key(name) == key(wanted)]
    if len(matches) == 1:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    if not matches and any(field(row, wanted) is not ABSENT for row in sample):
        return wanted
    raise UnknownColumnError(f"--{kind}-column {wanted!r} does not name one column. The columns are: {_listed(names)}.")


def _named_labels(layout: Layout, names: Sequence[str], sample: Sequence[Row]) -> list[str]:
    wanted = layout.label_columns
    if isinstance(layout.label_column, str) and key(layout.label_column) in map(key, names):
        wanted = [layout.label_column]  # the comma is part of one name
    found = [_named(name, names, sample, "label") for name in wanted]
    return list(dict.fromkeys(filter(None, found)))


def _pair_columns(values: Values) -> tuple[str, str] | None:
    keys = {key(_last_step(name)): name for name, column in values.items() if any(column)}
    return next(((keys[first], keys[second]) for first, second in PAIRS if first in keys and second in keys), None)


def _text_column(values: Values) -> str:
    wordy = [name for name, column in values.items() if _has_words(column)]
    prose = [name for name in wordy if looks_like_prose(values[name]) and _role(name) != "label"]
    varied = [name for name in prose if _varies(values[name])]
    named = [name for name in values if _role(name) == "text"]
    certain = _called("text", values)
    if "result_type" in values and "perturbed_text" in values:
        certain = ["perturbed_text"]
    found = [name for name in certain if any(values[name])]
    if not found:
        found = [name for name in named if name in wordy and (name in prose or not prose)]
        if len(found) == 1:
            rivals = [name for name in varied if name != found[0] and _rivals(name, found[0], values)]
            halves = [name for name in wordy if _is_second_half(name) and _varies(values[name])]
            found = list(dict.fromkeys(found + rivals + halves))
    elif len(found) == 1:
        found += [name for name in varied if key(name) in ("text2", "textb")]
    empty = [name for name in named if not any(values[name])]
    if empty and (not found or (certain and not any(values[certain[0]]))):
        raise InputError(
            f"The column {empty[0]!r} is empty in the first rows. "
            f"Name the one with the text with --text-column: {_listed(values)}."
        )
    sentences = [name for name in varied if _words(values[name]) >= 3]
    others = [name for name in varied or prose or wordy if _role(name) != "label"]
    found = found or sentences or [name for name in others if not _ABOUT_THE_ROW & set(name_parts(name))]
    if len(found) != 1:
        for_a_pair = " For a pair, name its second text with --pair-column too." if found else ""
        raise _question("text", found or values, for_a_pair)
    return found[0]


def _rivals(other: str, named: str, values: Values) -> bool:
    """Whether a column of prose is as likely to be the text as the one with a usual name."""
    ratio = _words(values[other]) / _words(values[named])
    if key(_last_step(named)) in _VAGUE_NAMES | _FIRST_HALVES:
        return ratio > 0.8 or any(role(part) == "text" for part in name_parts(other))
    return ratio > 1.5 or _last_step(named) in _SPEAKERS


def _is_second_half(path: str) -> bool:
    """Whether a column is named like answer or answer_text, and not like answer_id."""
    parts = name_parts(_last_step(path))
    return any(part in _SECOND_HALVES for part in parts) and all(
        part in _SECOND_HALVES or role(part) == "text" for part in parts
    )


def _label_columns(values: Values) -> list[str]:
    """One column, a column for each label, or none."""
    unnumbered = [name for name, column in values.items() if any(column) and not _counts_rows(name, column)]
    repeating = [name for name in unnumbered if looks_like_labels(values[name])]
    # A few rows cannot show that their labels repeat.
    short = [name for name in unnumbered if len(values[name]) < 20 and _are_short(values[name])]
    found = _called("label", values)
    if not found:
        found = [name for name in values if _role(name) == "label"]
        if len(found) == 1:
            others = [name for name in repeating or short if name != found[0] and len(set(values[name])) > 1]
            vague = key(found[0]) in _VAGUE_NAMES
            found += [name for name in others if vague or _LABEL_HINTS & set(name_parts(name))]
    if len(found) == 1:  # beside true_label, a column named label may well hold a model's answers
        found += [name for name in unnumbered if _claims_truth(name) and values[name] != values[found[0]]]
    found = found or repeating or short
    if len(found) > 1:
        return _column_for_each_label(found, {name: values[name] for name in unnumbered})
    return [name for name in found if any(values[name])]


def _column_for_each_label(candidates: Sequence[str], values: Values) -> list[str]:
    """The columns of yes or no, if nothing else could hold the labels."""
    flags = [name for name, column in values.items() if _says_yes_or_no(column) and not _is_bookkeeping(name)]
    if all(_role(name) == "label" for name in candidates):  # as labels.toxic is, and a field beside `labels` is not
        flags = [name for name in flags if name in candidates]
    others = [name for name in candidates if name not in flags and not _is_bookkeeping(name)]
    if len(flags) > 1 and not others and not any(map(_is_opinion, flags)):
        return flags
    advice = " If each is a label of its own, name them all, with commas between." if len(flags) > 1 else ""
    raise _question("label", candidates, advice)


def _says_yes_or_no(column: list[str]) -> bool:
    cells = {spelled(cell).casefold() for cell in set(column)}
    return cells - missing_labels({}) <= YES_OR_NO.keys()


def _is_bookkeeping(path: str) -> bool:
    return key(_last_step(path)) in _ABOUT_THE_ROW | _NEVER_A_LABEL


def _is_opinion(path: str) -> bool:
    """Whether a column is named like label_2, y_pred or rater1."""
    parts = [part.rstrip("0123456789") for part in name_parts(_last_step(path))]
    return any(part in _OPINIONS | _TRUTH_HINTS or role(part) == "label" for part in parts)


def _claims_truth(path: str) -> bool:
    """Whether a column is named like true_label, y_true or gold, and not like is_correct or actual_price."""
    parts = name_parts(path)
    names_a_label = any(role(part) == "label" for part in parts)
    return key(_last_step(path)) in _TRUTH_NAMES or (names_a_label and not _TRUTH_HINTS.isdisjoint(parts))


def _called(name: str, values: Values) -> list[str]:
    """The columns with this very name. A header that has it twice gave the second its number, as in "label 3"."""
    found = [other for other in values if key(other) == name]
    again = [other for other in values if re.fullmatch(rf"{name} \d+", other.casefold())]
    return found + [other for other in again if found and values[other] != values[found[0]]]


def _role(path: str) -> str | None:
    """The role of a column, or of a nested field such as data.text, label.name or messages.user."""
    first = path.partition(".")[0]
    if first in ("messages", "conversations", "conversation") and _last_step(path) in _SPEAKERS:
        return "text"
    return role(path) or role(_last_step(path)) or ("label" if role(first) == "label" else None)


def _last_step(path: str) -> str:
    return path.rpartition(".")[2]


def _has_words(column: list[str]) -> bool:
    return any(cell and not is_number(cell) and not is_date(cell) for cell in column)


def _varies(column: list[str]) -> bool:
    filled = [cell for cell in column if cell]
    return not looks_like_labels(filled) and (len(set(filled)) > 1 or len(filled) == 1)


def _words(column: list[str]) -> float:
    return fmean(word_count(cell) for cell in column if cell)


def _are_short(column: list[str]) -> bool:
    return all(word_count(cell) <= 2 and not is_date(cell) for cell in column)


def _counts_rows(name: str, column: list[str]) -> bool:
    if key(_last_step(name)) in ("id", "idx", "index", "unnamed0"):
        return True
    if name_parts(name)[-1:] == ["id"] and not looks_like_labels(column):
        return True
    if len(column) <= 2 or not column[0].isdecimal():
        return False
    return column == [str(int(column[0]) + step) for step in range(len(column))]


def _without(values: Values, *taken: str | None) -> Values:
    return {name: column for name, column in values.items() if name not in taken}


def _question(kind: str, names: Iterable[str], advice: str = "") -> InputError:
    return InputError(
        f"Cannot tell which column holds the {kind}: {_listed(names)}. Name it with --{kind}-column.{advice}"
    )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"
