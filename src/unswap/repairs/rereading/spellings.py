"""The words that one string may stand for, judged without its context.

The decoder prices each slip by how often people make it. An attacker picks the rarest, so here all cost the same.
"""

from functools import lru_cache
from math import inf

from unswap.core.text import match_case, plain
from unswap.repairs.decoding import slips
from unswap.repairs.decoding.readings import Kind, as_target, readings
from unswap.repairs.decoding.segment import is_piece
from unswap.repairs.decoding.word_list import WordList
from unswap.repairs.rereading.shapes import Shapes

# A score is the logarithm of a word's share of all text, less these costs.
SLIP = 4.0  # of any one edit, a missing or an added space too
SIGNS = 2.0  # of other characters that look like the letters
JOINT = 1.5  # of a hyphen or other punctuation beside a word
UNLISTED = 4.0  # of keeping a string that wordfreq lacks
AS_A_NAME = -2.0  # of keeping a capitalised string that it has

REMEMBERED = 50_000  # strings
_SHORTEST_NAME = 4  # letters
_JOINTS = "-/\\;"
_CLITICS = ("'s", "n't", "'re", "'ll", "'ve", "'d", "'m")

Scores = dict[str, float]  # of each reading
_Run = tuple[float, str]  # the score of some whole words in a row, and those with spaces between


class Spellings:
    def __init__(self, words: WordList) -> None:
        self._words = words
        self._shapes = Shapes(words)
        self.of = lru_cache(REMEMBERED)(self._find_scores)
        self._as_one_word = lru_cache(REMEMBERED)(self._find_one_word)

    def is_word(self, written: str) -> bool:
        language = self._words.language
        return written in language.thesaurus or language.is_negation(written) or plain(written) in _CLITICS

    def _find_scores(self, written: str) -> Scores:
        """The string itself is among them."""
        own = self._own_score(written)
        if self.is_word(written) or not _may_hide_words(written):
            return {written: own}
        scores = dict(self._as_one_word(written))
        scores |= self._as_several_words(written, least=max([own, *scores.values()]) - SLIP)
        return scores | {written: max(own, scores.get(written, -inf))}

    def _own_score(self, written: str) -> float:
        word = plain(written)
        score = self._words.score(word)
        if word not in self._words.usage and not self.is_word(word):
            return score - UNLISTED
        return score - AS_A_NAME if written[0].isupper() and not self.is_word(word) else score

    def _target_score(self, word: str) -> float:
        return as_target(self._words.score(word))

    def _find_one_word(self, written: str) -> Scores:
        """What the decoder reads it as, and the words one slip away or of the same shape."""
        if not _may_hide_words(written):
            return {}
        decoded = [reading for reading in readings(written, self._words) if " " not in reading.text]
        costs = {plain(reading.text): 2 * SLIP if reading.kind is Kind.SLIP else SLIP for reading in decoded}
        costs |= dict.fromkeys(sorted(slips.one_slip_from(plain(written), self._words)), SLIP)
        if not self._words.letters.issuperset(plain(written)):
            if not written.isascii():  # another alphabet's letter is seldom a slip
                costs = dict.fromkeys(costs, 2 * SLIP)
            for word, cost in self._shapes.matches(written).items():
                costs[word] = min(SIGNS + cost, costs.get(word, inf))
        return {match_case(word, written): self._target_score(word) - cost for word, cost in costs.items()}

    def _as_several_words(self, written: str, least: float) -> Scores:
        """Whole words at both ends, and between them one more, which may be a name or misspelt."""
        beginnings = self._runs(written, from_end=False)
        endings = self._runs(written, from_end=True)
        scores: Scores = {}
        for start, (score_before, before) in beginnings.items():
            for length, (score_after, after) in endings.items():
                middle = written[start : len(written) - length]
                around = score_before + score_after
                if start + length >= len(written) or middle == written or around < least:
                    continue
                for word, score in self._middles(middle).items():
                    reading = (before + word + after).strip()
                    scores[reading] = max(around + score, scores.get(reading, -inf))
        return scores

    def _middles(self, middle: str) -> Scores:
        word = plain(middle)
        as_written = {middle: self._words.score(word.replace("'", ""))}
        if self._is_piece(word):
            return as_written
        misspelt = self._as_one_word(middle)
        return misspelt | as_written if len(word) >= _SHORTEST_NAME and word.isalpha() else misspelt

    def _is_piece(self, word: str) -> bool:
        return word in _CLITICS or is_piece(word, self._words)

    def _runs(self, written: str, *, from_end: bool) -> dict[int, _Run]:
        """For each number of characters at one end that are whole words, the likeliest such words."""
        runs: dict[int, _Run] = {0: (0.0, "")}
        for done in range(len(written)):
            if done not in runs:
                continue
            score, so_far = runs[done]
            rest = written[: len(written) - done] if from_end else written[done:]
            for length in range(1, len(rest) + 1):
                piece = rest[-length:] if from_end else rest[:length]
                found = self._piece(piece, from_end)
                if found and score + found[0] > runs.get(done + length, (-inf, ""))[0]:
                    runs[done + length] = score + found[0], found[1] + so_far if from_end else so_far + found[1]
        return runs

    def _piece(self, piece: str, from_end: bool) -> _Run | None:
        """A word with the gap on its inner side, which is a joint if it has one there."""
        inner_edge = piece[0] if from_end else piece[-1]
        word = plain(piece.strip(_JOINTS))
        if len(piece) - len(word) != (inner_edge in _JOINTS):
            return None
        if not self._is_piece(word):
            return None
        score = self._words.score(word.replace("'", ""))
        if inner_edge in _JOINTS:
            return score - JOINT, piece
        return score - SLIP, f" {piece}" if from_end else f"{piece} "


def _may_hide_words(written: str) -> bool:
    """Not a number, a code or a run of punctuation."""
    signs = sum(character.isascii() and not character.isalpha() for character in written)
    return len(written) >= slips.SHORTEST and signs <= len(written) / 2
