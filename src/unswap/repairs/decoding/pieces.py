"""Read words that spaces have cut into short pieces, as in "cl aim yo ur pr ize". Each piece alone looks ordinary."""

import re

from unswap.language.foreign import is_foreign
from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.segment import cut_like, segment
from unswap.repairs.decoding.word_list import WordList

EACH_SPACE = 5.0  # the cost of one that is taken out
LEAST_GAIN = 6.0  # in the score of the run
_UNCOMMON = -10.5  # the score under which a piece is a hint of this disguise
_LEAST_HINTS = 2
_RUN = re.compile(r"(?<!\S)[A-Za-z][a-z]{0,2}+(?: [a-z]{1,3}+(?=[.,;:!?]*+(?!\S))){2,}+")


def in_short_pieces(text: str, words: WordList) -> list[Finding]:
    findings = []
    for run in _RUN.finditer(text):
        pieces = run[0].lower().split()
        uncommon = [piece for piece in pieces if words.common.get(piece, _UNCOMMON) <= _UNCOMMON]
        if len([piece for piece in uncommon if not is_foreign(piece, words.language)]) < _LEAST_HINTS:
            continue
        joined, score = segment("".join(pieces), words)
        gain = score - EACH_SPACE * (len(pieces) - len(joined)) - sum(map(words.score, pieces))
        if gain > LEAST_GAIN and len(joined) <= len(pieces) - _LEAST_HINTS:
            new = cut_like(run[0].replace(" ", ""), joined)
            findings.append(Finding(*run.span(), new, evidence.PLAYFUL))
    return findings
