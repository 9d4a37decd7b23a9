"""Split lines of CSV or TSV into cells, whichever separator they were saved with."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from unswap.data.cells import key, looks_like_labels, role
from unswap.data.formulas import unescaped, written_by_unswap
from unswap.data.header import LOWEST_HEADER
from unswap.data.quoting import JoinedRows, records, row_test
from unswap.data.streams import first_few

_SEPARATORS = "\t,;|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(r"sep=(?P<separator>[^\r\n])[\r\n]*", re.IGNORECASE)
# A separator's score is the share of rows that have the usual width, and these.
_HEADER_SCORE = 2
_LABELS_SCORE = 0.5
_NEARLY_ALL = 0.9
_END = 100  # characters at each end of a text, where a label is looked for
_MOST_ATTACHED_LABELS = 20
_USUAL_LABEL = r"[-+]?\d{1,2}|(?i:ham|spam|pos|neg|positive|negative|neutral|true|false|toxic)"
_STARTER = "the|a|an|i|it|we|you|he|she|they|this|that|my|our|what|how|is|please"
# Words that a comma sets off from the rest of a sentence.
_ASIDE = """well yes no oh ah ok okay so now hi hey hello dear please thanks sorry however also anyway though too
    actually honestly frankly sadly unfortunately luckily overall first finally"""
_ATTACHED_LABELS = [
    re.compile(r".+(?P<separator>__label__)(?P<label>\S+)"),
    re.compile(r"(?P<label>[A-Z]+:[a-z]+|\[[\w-]+\])(?P<separator> ).+"),
    re.compile(r"(?P<label>[\w-]+) ?(?P<separator>[:@#|;~=]+)\s*\S.*"),
    re.compile(r".*[^:@#|;~=](?P<separator>[:@#|;~=]+) ?(?P<label>[\w-]+)"),
    re.compile(rf"(?P<label>{_USUAL_LABEL})(?P<separator>[ ,]).+"),
    re.compile(rf".+(?P<separator>[ ,])(?P<label>{_USUAL_LABEL})"),
    re.compile(r"(?P<label>[\w-]+(?: [\w-]+)?)(?P<separator>,) .+"),
    re.compile(r".+(?P<separator>,) (?P<label>[\w-]+)"),
    re.compile(rf"(?!(?i:{_STARTER}) )(?P<label>[a-z_]+|[A-Z_]{{3,}})(?P<separator> ).+"),
]


def split_cells(lines: Iterator[str], separator: str | None, notes: list[str], *, prose: bool) -> Iterator[list[str]]:
    """With `prose`, a file may be plain lines, whose commas and quotes are part of the text."""
    head = first_few(lines, len)
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    if hint:
        separator = hint["separator"]
        head.pop(0)
    lines = chain(head, lines)
    if separator:
        separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator) > 1 or (prose and (separator == " " or _is_ragged(head, separator))):
            return _split_plainly(lines, head, separator)
    separator = separator or _separator(head, prose)
    if not separator and prose:
        return ([line.rstrip("\r\n")] for line in lines)
    joined = JoinedRows(notes)
    if not separator:  # one column, whose texts may hold bare commas
        return ([",".join(cells)] for cells in records(lines, ",", spaced=False, on_joined=joined.add))
    sample = list(records(head, separator, spaced=False))
    are_rows = row_test(head, separator)
    rows = records(lines, separator, spaced=_is_spaced(sample), are_rows=are_rows, on_joined=joined.add)
    if head and written_by_unswap(head[0], sample):
        return (list(map(unescaped, cells)) for cells in rows)
    return rows


def attached_label(texts: Sequence[str]) -> str | None:
    """The separator, if nearly every text starts or ends with what looks like a label, as in "1 a fine film"."""
    distinct = dict.fromkeys(filter(None, texts))
    ends = [text if len(text) < 2 * _END else text[:_END] + text[-_END:] for text in distinct]
    for pattern in _ATTACHED_LABELS:
        matches = [match for match in map(pattern.fullmatch, ends) if match]
        labels = {match["label"] for match in matches}
        labels_repeat = 1 < len(labels) <= min(_MOST_ATTACHED_LABELS, len(matches) / 2)
        if labels_repeat and len(matches) >= _NEARLY_ALL * len(ends):
            separator = Counter(match["separator"] for match in matches).most_common(1)[0][0]
            if separator != " ":
                return separator
            # In texts made from a few templates, the word is part of a fixed phrase.
            if len(set(map(_phrase, matches))) > len(labels):
                return "space"
    return None


def _is_spaced(sample: list[list[str]]) -> bool:
    """Whether the file was typed as "a, b", with a space after each separator."""
    filled = [cells for cells in sample if any(cells[1:])]
    spaced = [cells for cells in filled if all(cell.startswith(" ") for cell in cells[1:] if cell)]
    if not spaced:
        return False
    has_spaced_header = filled[0] == spaced[0] and any(map(role, filled[0]))
    return has_spaced_header or len(spaced) > _NEARLY_ALL * len(filled)


def _phrase(match: re.Match[str]) -> tuple[str, ...]:
    """A supposed label, and the word beside it."""
    words = match.string.split()
    return tuple(words[:2] if match.start("label") == 0 else words[-2:])


def _separator(head: list[str], prose: bool) -> str | None:
    scores = {separator: _score(head, separator, prose) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    return best if scores[best] else None


def _score(head: list[str], separator: str, prose: bool) -> float:
    """How much like a table the lines are when split at `separator`. It is 0 if they are none."""
    rows = [cells for cells in records(head, separator) if any(cell.strip() for cell in cells)]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    regular_share = count / len(rows)
    columns = zip(*(cells for cells in rows if len(cells) == width))
    has_labels = any(map(looks_like_labels, columns))
    score = regular_share + (_LABELS_SCORE if has_labels else 0)
    if _has_header(rows, width, prose):
        return score + _HEADER_SCORE
    is_one_named_column = len(rows[0]) == 1 and role(rows[0][0]) == "text"
    if is_one_named_column or (prose and separator in ",;" and _may_be_sentences(head, separator)):
        return 0
    if has_labels:
        return score if regular_share > 0.5 else 0
    return score if regular_share == 1 and not prose else 0


def _may_be_sentences(head: list[str], separator: str) -> bool:
    """Whether the separator may be punctuation, as in "Well, it leaks". If so, `attached_label` has the last word."""
    rows = [cells for cells in records(head, separator, spaced=False) if len(cells) > 1]
    if not _is_spaced(rows):
        return False
    columns = [[cell.strip() for cell in column] for column in zip(*rows)]
    labels = {cell for column in columns if looks_like_labels(column) for cell in column}
    if any(re.fullmatch(_USUAL_LABEL, label) for label in labels):
        return False
    if any(key(label) in _ASIDE.split() for label in labels):
        return True
    running_on = [cells for cells in rows if cells[0] in labels and cells[0][:1].isupper() and cells[1][1:2].islower()]
    return len(running_on) > len(rows) / 2


def _has_header(rows: list[list[str]], width: int, prose: bool) -> bool:
    """Whether a row near the top has two usual names, or has one and the table's width."""
    for index, cells in enumerate(rows[:LOWEST_HEADER]):
        names = [cell for cell in cells if role(cell)]
        may_be_header = len(cells) == width and (index == 0 or not prose)
        if len(names) > 1 or (names and may_be_header):
            return True
    return False


def _is_ragged(head: list[str], separator: str) -> bool:
    """Whether rows are a text and a label, with the separator unquoted inside some of the texts."""
    widths = {len(cells) for cells in records(head, separator) if len(cells) > 1}
    return len(widths) > 1 and min(widths) == 2


def _split_plainly(lines: Iterator[str], head: list[str], separator: str) -> Iterator[list[str]]:
    """Without quoting. If the texts hold the separator too, only the one beside the label counts."""
    rows = [line.strip().split(separator) for line in head if separator in line.strip()]
    stripped = (line.strip() for line in lines)
    if separator != " " and len(set(map(len, rows))) == 1 and len(rows[0]) > 2:
        pieces = (line.split(separator) for line in stripped)
    elif _label_comes_first(rows):
        pieces = (line.split(separator, 1) for line in stripped)
    else:
        pieces = (line.rsplit(separator, 1) for line in stripped)
    return ([cell.strip() for cell in cells] for cells in pieces)


def _label_comes_first(rows: list[list[str]]) -> bool:
    def rank(column: list[str]) -> tuple[bool, bool]:
        usual = sum(bool(re.fullmatch(_USUAL_LABEL, cell.strip())) for cell in column) > len(column) / 2
        return usual, len(set(column)) > 1 and looks_like_labels(column)

    return rank([cells[0] for cells in rows]) >= rank([cells[-1] for cells in rows])
