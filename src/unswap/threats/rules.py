"""A threat and a recipe's limits, applied to one text. Searches filter by them, and the referee checks them again."""

from collections.abc import Iterable, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from unswap.engine import Search, remembered
from unswap.lexicon.wordnet import wordnet
from unswap.lexicon.words import plain
from unswap.search.attacked_text import Subject
from unswap.search.context import Arena
from unswap.text import Text
from unswap.threats import natural
from unswap.threats.constraints import Limits
from unswap.threats.threat import Similarity, word_cap

WHOLE = 400  # words: about all that a sentence encoder reads of a whole text


class Rules:
    def __init__(self, arena: Arena, limits: Limits, subject: Subject) -> None:
        text, reach, threat = subject.text, subject.reach, arena.threat
        self.arena, self.limits, self.text = arena, limits, text
        fixed = natural.fixed_positions(text) if threat.natural else set()
        self._names = natural.name_positions(text, arena.lexicon) if threat.natural else set()
        barred = limits.stop_words | set(map(plain, threat.protected))
        self.positions = [
            position
            for position, (start, end) in enumerate(text.spans)
            if end > reach[0] and start < reach[1]
            if position not in fixed and plain(text.original(position)) not in barred
        ]
        self.cap = word_cap(len(text), threat.max_changed, limits.max_changed)
        self._floors = list(dict.fromkeys(filter(None, (limits.similarity, threat.similarity))))
        self._embeddings = subject.embeddings

    def words(self, position: int, words: Iterable[str]) -> list[str]:
        """Those of `words` that may stand at `position`, whatever else has changed."""
        old, arena = self.text.original(position), self.arena
        return [
            new
            for new in dict.fromkeys(words)
            if new and plain(new) != plain(old)
            if not self.limits.same_class or wordnet().same_class(old, new)
            if not arena.threat.natural or natural.keeps_meaning(old, new, arena.lexicon)
            if position not in self._names or natural.is_misspelling(old, new)
        ]

    def apply(self, current: Text, swaps: Sequence[tuple[int, str]]) -> Search[list[Text]]:
        """Make each swap alone on `current`. Returns the texts that stay within the limits, most similar first."""
        texts = [text for text in (current.swap(*swap) for swap in swaps) if self._small_enough(text)]
        for floor in self._floors:
            cosines = yield from self._cosines(texts, floor)
            texts = [texts[i] for i in np.argsort(-cosines, kind="stable") if cosines[i] >= floor.threshold]
        return texts

    def allow(self, text: Text) -> Search[bool]:
        """Replay every edit of `text` against every limit."""
        legal = (position in self.positions and self.words(position, [word]) for position, word in text.swaps)
        if not (all(legal) and self._small_enough(text)):
            return False
        steps = [text.with_swaps(text.swaps[: count + 1]) for count in range(len(text.swaps))]
        checks = [(steps, floor) for floor in self._floors]
        for texts, floor in checks + ([([text], final)] if (final := self.limits.final_similarity) else []):
            if ((yield from self._cosines(texts, floor)) < floor.threshold).any():
                return False
        return True

    def _small_enough(self, text: Text) -> bool:
        most = self.limits.max_distance
        return len(text.swaps) <= self.cap and (
            most is None or sum(Levenshtein.distance(edit.old, edit.new) for edit in text.edits) <= most
        )

    def _cosines(self, texts: Sequence[Text], floor: Similarity) -> Search[np.ndarray]:
        """Around each text's last swap."""
        if not texts or len(self.text) < (floor.window or 0):
            return np.ones(len(texts))
        windows = []
        for text in texts:
            before = text.with_swaps(() if floor.against_original else text.swaps[:-1])
            windows += [side.window(text.swaps[-1][0], floor.window or WHOLE) for side in (before, text)]
        vectors = np.array((yield from remembered(self.arena.embed, windows, self._embeddings)))
        return (vectors[::2] * vectors[1::2]).sum(1)
