"""Split lines of CSV or TSV into cells, whichever separator they were saved with."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from unswap.data.cells import looks_like_labels, role
from unswap.data.formulas import unescaped, written_by_unswap
from unswap.data.quoting import records, row_test
from unswap.data.streams import first_few

_SEPARATORS = "\t,;|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_USUAL_LABEL = r"[-+]?\d{1,2}|(?i:ham|spam|pos|neg|positive|negative|neutral|true|false|toxic)"
_STARTER = "the|a|an|i|it|we|you|he|she|they|this|that|my|our|what|how|is|please"
_ATTACHED_LABELS = [
    re.compile(r".+(?P<separator>__label__)(?P<label>\S+)"),
    re.compile(r"(?P<label>[A-Z]+:[a-z]+|\[[\w-]+\])(?P<separator> ).+"),
    re.compile(r"(?P<label>[\w-]+) ?(?P<separator>[:@#|;~=]+)\s*\S.*"),
    re.compile(r".*[^:@#|;~=](?P<separator>[:@#|;~=]+) ?(?P<label>[\w-]+)"),
    re.compile(rf"(?P<label>{_USUAL_LABEL})(?P<separator>[ ,]).+"),
    re.compile(rf".+(?P<separator>[ ,])(?P<label>{_USUAL_LABEL})"),
    re.compile(rf"(?!(?i:{_STARTER}) )(?P<label>[a-z_]+|[A-Z_]{{3,}})(?P<separator> ).+"),
]


def split_cells(lines: Iterator[str], separator: str | None, *, prose: bool) -> Iterator[list[str]]:
    """With `prose`, a file may be plain lines, whose commas and quotes are part of the text."""
    head = first_few(lines, len)
    if head and head[0].lower().startswith("sep=") and len(head[0].rstrip("\r\n")) == 5:  # Excel's own hint
        separator = head.pop(0)[4]
    lines = chain(head, lines)
    if separator:
        separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator) > 1 or (prose and (separator == " " or _is_ragged(head, separator))):
            return _split_plainly(lines, head, separator)
    separator = separator or _separator(head, prose)
    if not separator:
        if prose:
            return ([line.rstrip("\r\n")] for line in lines)
        return ([",".join(cells)] for cells in records(lines, ",", spaced=False))
    sample = list(records(head, separator, spaced=False))
    filled = [cells for cells in sample if any(cells[1:])]
    with_spaces = [cells for cells in filled if all(cell[0] == " " for cell in cells[1:] if cell)]
    named_so = bool(filled) and filled[0] in with_spaces[:1] and any(map(role, filled[0]))
    spaced = named_so or len(with_spaces) > 0.9 * len(filled)  # typed as "a, b"
    rows = records(lines, separator, spaced=spaced, are_rows=row_test(head, separator))
    if head and written_by_unswap(head[0], sample):
        return (list(map(unescaped, cells)) for cells in rows)
    return rows


def attached_label(texts: Sequence[str]) -> str | None:
    """The separator, if nearly every text starts or ends with what looks like a label, as in "1 a fine film"."""
    distinct = dict.fromkeys(filter(None, texts))
    ends = [text if len(text) < 200 else text[:100] + text[-100:] for text in distinct]
    for pattern in _ATTACHED_LABELS:
        matches = [match for match in map(pattern.fullmatch, ends) if match]
        labels = [match["label"] for match in matches]
        if len(matches) >= 0.9 * len(ends) and 1 < len(set(labels)) <= min(20, len(labels) / 2):
            separator = Counter(match["separator"] for match in matches).most_common(1)[0][0]
            if separator != " ":
                return separator
            # In texts made from a few templates, the word is part of a fixed phrase.
            if len(set(map(_phrase, matches))) > len(set(labels)):
                return "space"
    return None


def _phrase(match: re.Match[str]) -> tuple[str, ...]:
    """A supposed label, and the word beside it."""
    words = match.string.split()
    return tuple(words[:2] if match.start("label") == 0 else words[-2:])


def _separator(head: list[str], prose: bool) -> str | None:
    best = None
    best_score = 0.0
    for separator in _SEPARATORS:
        rows = [cells for cells in records(head, separator) if any(cell.strip() for cell in cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        named = max(sum(role(cell) is not None for cell in cells) for cells in rows[:20]) > 1
        named |= any(len(cells) == width and any(role(cell) for cell in cells) for cells in rows[: 1 if prose else 20])
        labelled = any(looks_like_labels(column) for column in zip(*(c for c in rows if len(c) == width)))
        alone = len(rows[0]) == 1 and role(rows[0][0]) == "text"
        regular = count / len(rows)
        if named or (not alone and (regular > 0.5 if labelled else regular == 1 and not prose)):
            score = 2 * named + labelled / 2 + regular
            if score > best_score:
                best = separator
                best_score = score
    return best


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
