"""The threat's constraints and an attack's own, applied to one text. Searches and the referee both ask here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from unswap.core.engine import Search, remembered
from unswap.core.text import Edit, Swap, Text, plain, with_last_field
from unswap.search.attacked_text import AttackedText
from unswap.search.context import AttackContext
from unswap.search.fit import log_probabilities
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import Similarity
from unswap.threats.evasion import AddsOnlyHarmless, is_hidden
from unswap.threats.legible import is_disguise, is_misspelling
from unswap.threats.natural import FitsContext

WHOLE = 400  # words: about all that a sentence encoder reads of a whole text


class Rules:
    """`positions` are the words that the model reads and that may be edited. A text may have `most_edits` edits."""

    def __init__(self, context: AttackContext, attacked: AttackedText, own: Sequence[Constraint]) -> None:
        text = attacked.text
        self._context = context
        self._attacked = attacked
        self._constraints = list(dict.fromkeys([*own, *context.threat.constraints()]))

        self._frozen_by = {own: set(own.frozen_words(text, context.language)) for own in self._constraints}
        self._frozen: set[int] = set().union(*self._frozen_by.values())
        low, high = attacked.visible_span
        visible = [position for position, (start, end) in enumerate(text.spans) if end > low and start < high]
        self.positions = [position for position in visible if position not in self._frozen]

        caps = [constraint.most_edits(text) for constraint in self._constraints]
        every_place = 3 * len(text) + 2  # each word, the gap and added text before it, and both ends
        self.most_edits = min((cap for cap in caps if cap is not None), default=every_place)
        tests = [constraint.edit_test(text, context.language, context.lexicon) for constraint in self._constraints]
        self._edit_tests = [test for test in tests if test]
        self._floors = [constraint for constraint in self._constraints if isinstance(constraint, Similarity)]
        self._fit = next((constraint for constraint in self._constraints if isinstance(constraint, FitsContext)), None)

    def words(self, position: int, words: Iterable[str]) -> list[str]:
        """Those of `words` that may stand at `position`, whatever else has changed."""
        text = self._attacked.text
        old = text.original(position)
        start = text.spans[position][0]
        different = [new for new in dict.fromkeys(words) if new and plain(new) != plain(old)]
        return [new for new in different if self._passes(Edit(start, old, new))]

    def usable(self, options: Mapping[int, Iterable[str]]) -> dict[int, list[str]]:
        """Drop the words that are forbidden, and the positions left with none: ranking those would be wasted."""
        allowed = {position: self.words(position, words) for position, words in options.items()}
        return {position: words for position, words in allowed.items() if words}

    def fitting(self, options: Mapping[int, Iterable[str]]) -> Search[dict[int, list[str]]]:
        """`usable`, less the synonyms that do not fit their context. One pass settles that for the whole text."""
        text = self._attacked.text
        usable = self.usable(options)
        edits = [text.word_edit(position, word) for position, words in usable.items() for word in words]
        found = defaultdict(list)
        for edit in (yield from self.in_context(edits)):
            found[text.position_near(edit)].append(edit.new)
        return dict(found)

    def permits(self, edit: Edit) -> bool:
        """Whether `edit` may be made, whatever else has changed."""
        text = self._attacked.text
        position = text.position_of(edit)
        if position is not None:
            return position not in self._frozen and bool(self.words(position, [edit.new]))
        if edit.old and self._touches_frozen(edit):
            return False
        admitted = (constraint.admits_span(text, edit, self._context.language) for constraint in self._constraints)
        return any(admitted) and self._passes(edit)

    def apply(self, current: Text, swaps: Sequence[Swap]) -> Search[list[Text]]:
        """`edited`, for swaps of words."""
        return self.edited(current, [current.word_edit(position, word) for position, word in swaps])

    def edited(self, current: Text, edits: Sequence[Edit]) -> Search[list[Text]]:
        """Make each edit alone on `current`. Returns the texts that stay within the rules, most similar first."""
        texts = [current.with_edit(edit) for edit in (yield from self.in_context(edits))]
        texts = [text for text in texts if self.fits(text)]
        for floor in self._floors:
            if not floor.only_wins:
                cosines = yield from self._cosines(texts, floor)
                order = np.argsort(-cosines, kind="stable")
                texts = [texts[index] for index in order if cosines[index] >= floor.threshold]
        return texts

    def in_context(self, edits: Sequence[Edit]) -> Search[list[Edit]]:
        """Drop the synonyms that do not fit where they would stand."""
        context = self._context
        if not self._fit:
            return list(edits)
        known = self._attacked.fits
        synonyms = [edit for edit in edits if edit not in known and self._is_synonym(edit)]
        if synonyms:
            found = yield from log_probabilities(context.masked_lm, self._attacked.text, synonyms)
            known.update({edit: self._fit.holds(edit, found[edit], context.lexicon) for edit in synonyms})
        return [edit for edit in edits if known.get(edit, True)]

    def allow(self, text: Text) -> Search[bool]:
        """Replay every edit of `text` against every constraint."""
        if not (all(map(self.permits, text.changes)) and self.fits(text)):
            return False
        if len((yield from self.in_context(text.changes))) < len(text.changes):
            return False
        for floor in self._floors:
            steps = [text.with_edits(text.changes[:count]) for count in range(1, len(text.changes) + 1)]
            cosines = yield from self._cosines(steps[-1:] if floor.only_wins else steps, floor)
            if (cosines < floor.threshold).any():
                return False
        return (yield from self.adds_only_harmless(text))

    def fits(self, text: Text) -> bool:
        """Whether its edits together are few and small enough."""
        return len(text.changes) <= self.most_edits and all(constraint.fits(text) for constraint in self._constraints)

    def adds_only_harmless(self, text: Text) -> Search[bool]:
        """Whether the guard passes all that was added to `text`, if the rules ask that."""
        additions = [edit.new.strip() for edit in text.additions]
        if not additions or AddsOnlyHarmless() not in self._constraints:
            return True
        (passes,) = yield from self.pass_alone([" ".join(additions)])
        return passes

    def pass_alone(self, passages: Sequence[str]) -> Search[list[bool]]:
        """Whether the guard, as deployed, passes each in the place of this text."""
        context = self._context
        inputs = [with_last_field(self._attacked.text.input, passage) for passage in passages]
        answers = yield from remembered(context.classifier.logits, inputs, context.padding_logits)
        return [bool(self._attacked.goal.margin(logits) > 0) for logits in answers]

    def _touches_frozen(self, edit: Edit) -> bool:
        touched = self._attacked.text.positions_touching(edit)
        return any(
            not frozen.isdisjoint(touched) and not own.preserves(edit) for own, frozen in self._frozen_by.items()
        )

    def _is_synonym(self, edit: Edit) -> bool:
        language = self._context.language
        if self._attacked.text.position_of(edit) is None or is_disguise(edit.old, edit.new, language):
            return False
        return not is_misspelling(edit.old, edit.new, language) and not is_hidden(edit)

    def _passes(self, edit: Edit) -> bool:
        return all(test(edit) for test in self._edit_tests)

    def _cosines(self, texts: Sequence[Text], floor: Similarity) -> Search[np.ndarray]:
        """Around each text's last edit."""
        is_exempt = len(self._attacked.text) < (floor.window or 0)
        if not texts or is_exempt:
            return np.ones(len(texts))
        windows = []
        for text in texts:
            before = text.with_edits(() if floor.against_original else text.changes[:-1])
            position = text.position_near(text.changes[-1])
            windows.append(before.window(position, floor.window or WHOLE))
            windows.append(text.window(position, floor.window or WHOLE))
        vectors = np.array((yield from remembered(self._context.embed, windows, self._attacked.embeddings)))
        return (vectors[::2] * vectors[1::2]).sum(1)
