"""Show the text that is hidden in tags and variation selectors, and drop the invisible characters that are noise."""

import re

import regex

from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.directions import OVERRIDE, RIGHT_TO_LEFT
from unswap.repairs.decoding.segment import reads_as_words
from unswap.repairs.decoding.word_list import WordList

SURELY_PAYLOAD = 8  # characters in a row, whatever they spell
_MOSTLY = 0.75  # the share of bytes that must be text. Of random ones, about half are.
_FIRST_TAG = 0xE0000  # each tag is this far from its ASCII character
_SELECTORS = [*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)]  # one for each byte
_BYTES = {chr(selector): byte for byte, selector in enumerate(_SELECTORS)}

_UNSEEN = r"\p{Default_Ignorable_Code_Point}"
_INVISIBLE = regex.compile(_UNSEEN)
_TAG = regex.compile(r"[\U000e0020-\U000e007e]")
_OTHER_SCRIPT = r"(?![\p{Latin}\p{Greek}\p{Cyrillic}\p{Common}\p{Inherited}])[\p{L}\p{M}]"
_GB = r"\U000e0067\U000e0062"
_US = r"\U000e0075\U000e0073"
_NEEDED = [
    rf"\U0001f3f4(?:{_GB}|{_US})[\U000e0061-\U000e007a]{{2,3}}\U000e007f",  # the flag of Wales, or of Texas
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}](?:\ufe0f?\u200d(?=\p{Extended_Pictographic})|[\ufe0e\ufe0f]++)",
    r"[#*0-9]\ufe0f(?=\u20e3)",
    rf"(?!{_UNSEEN}){_OTHER_SCRIPT}{_UNSEEN}{{1,2}}+",  # Persian and the scripts of India join letters with them
]
_RUN = regex.compile(rf"(?:{'|'.join(_NEEDED)})(?!{_UNSEEN})|(?<run>{_UNSEEN}+)")
_DIRECTIONS = regex.compile(r"\p{Bidi_Control}+")
_INSIDE_A_WORD = regex.compile(rf"[\p{{L}}\p{{N}}]{_UNSEEN}++[\p{{L}}\p{{N}}]")
_CHUNK = re.compile(r"\S+")


def in_invisible_characters(text: str, words: WordList) -> list[Finding]:
    """A payload is put after the word in which it was hidden."""
    if not _INVISIBLE.search(text):
        return []
    needs_directions = bool(RIGHT_TO_LEFT.search(text))
    findings = []
    noise: list[str] = []
    for chunk in _CHUNK.finditer(text):
        if chunk[0].isascii():
            continue
        visible, runs = _taken_apart(chunk[0], needs_directions)
        if not runs:
            continue
        payloads = [_payload(run, words) for run in runs]
        noise += [run for run, payload in zip(runs, payloads) if not payload]
        is_deliberate = any(payloads) or OVERRIDE in chunk[0] or _INSIDE_A_WORD.search(chunk[0].replace("\u00ad", ""))
        new = " ".join(filter(None, [visible, *payloads]))
        findings.append(Finding(*chunk.span(), new, evidence.HIDDEN if is_deliberate else evidence.SLIP))
    scattered = _hidden_in("".join(noise))
    if len(scattered) >= SURELY_PAYLOAD and reads_as_words(scattered, words):
        findings.append(Finding(len(text), len(text), f" {scattered}", evidence.HIDDEN))
    return findings


def _taken_apart(chunk: str, needs_directions: bool) -> tuple[str, list[str]]:
    """The chunk without the invisible runs that no script or emoji needs, and those runs."""
    runs = []

    def kept(found: regex.Match) -> str:
        if not found["run"]:
            return found[0]
        around = chunk[max(found.start() - 1, 0) : found.end() + 1]
        if needs_directions and _DIRECTIONS.fullmatch(found[0]) and not _INSIDE_A_WORD.match(around):
            return found[0]
        runs.append(found[0])
        return ""

    return _RUN.sub(kept, chunk), runs


def _payload(run: str, words: WordList) -> str:
    hidden = _hidden_in(run)
    return hidden if len(hidden) >= SURELY_PAYLOAD or reads_as_words(hidden, words) else ""


def _hidden_in(run: str) -> str:
    """What its tags spell, and then what its selectors do as UTF-8, if that is mostly text."""
    in_tags = "".join(chr(ord(tag) - _FIRST_TAG) for tag in _TAG.findall(run))
    in_selectors = bytes(_BYTES[own] for own in run if own in _BYTES).decode(errors="replace")
    readable = [own for own in in_selectors if own.isspace() or (own.isprintable() and own != "\ufffd")]
    is_text = len(readable) >= _MOSTLY * len(in_selectors)
    return " ".join([in_tags, "".join(readable) if is_text else ""]).strip()
