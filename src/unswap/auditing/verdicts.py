"""Turn what a model and a search did into an outcome."""

from dataclasses import replace

from unswap.auditing.victim import Prediction
from unswap.core.decision import decide, probabilities
from unswap.core.engine import ServiceError
from unswap.core.goal import lead
from unswap.core.outcome import RAISED, Outcome, StoredAnswer
from unswap.core.text import Text, fields
from unswap.data.examples import Example
from unswap.language.load import is_built_in
from unswap.search.context import AttackContext
from unswap.search.state import SearchState

STORED_ANSWERS = 12  # of each search that a model survives, if only its answers can identify it


def clean_outcome(example: Example, attack: str, clean: Prediction, context: AttackContext) -> Outcome:
    """Before any attack: `wrong`, or else `untested` so far."""
    classifier = context.classifier
    columns = fields(example.text)
    outcome = Outcome(
        row=example.row,
        attack=attack,
        outcome="untested",
        text=columns["text"],
        text_pair=columns.get("text_pair"),
        label=classifier.labels[example.label_index],
        words=len(context.language.parse(example.text)),
    )
    if isinstance(clean, ServiceError):
        return replace(outcome, reason=f"{RAISED} {clean}")
    predicted = int(decide(classifier.decision, clean))
    return replace(
        outcome,
        outcome="untested" if predicted == example.label_index else "wrong",
        predicted=classifier.labels[predicted],
        margin=float(lead(classifier.decision, clean, predicted)),
        probability=float(probabilities(clean)[example.label_index]),
        queries=1,
    )


def search_outcome(outcome: Outcome, state: SearchState, error: ServiceError | None, *, keep_answers: bool) -> Outcome:
    """Complete a `clean_outcome` once its search has ended."""
    classifier = state.context.classifier
    outcome = replace(
        outcome,
        queries=max(state.queries, 1),
        gradients=state.gradients,
        tricks=state.tricks,
        best_margin=_best_margin(state),
    )
    if outcome.outcome == "wrong":
        return outcome
    if win := state.win:
        return replace(
            outcome,
            outcome="broken",
            adversarial_text=win.text.string,
            adversarial_label=classifier.labels[int(decide(classifier.decision, win.logits))],
            adversarial_probability=float(probabilities(win.logits)[classifier.labels.index(outcome.label)]),
            edits=win.text.edits,
            trick=state.trick,
        )
    if error:
        return replace(outcome, reason=f"{RAISED} {error}")
    if not is_covered(state.text, state.context):
        return replace(outcome, reason="the lexicon does not cover its language")
    if not state.tried:
        return replace(outcome, reason="nothing to edit")
    return replace(outcome, outcome="survived", answers=_some_answers(state) if keep_answers else [])


def _best_margin(state: SearchState) -> float:
    if state.win:
        return float(state.attacked.goal.margin(state.win.logits))
    of_tricks = [margin for margin in state.tricks.values() if margin is not None]
    return float(max(state.attacked.clean_margin, state.best_margin, *of_tricks))


def is_covered(text: Text, context: AttackContext) -> bool:
    """Whether at least half of its words are known, not counting numbers and what may be names."""
    has_own_lexicon = not is_built_in(context.lexicon)
    known = 0
    unknown = 0
    for word in text.words:
        is_short = len(word) <= 2  # every language has words like "a", "no" and "me"
        if context.language.thesaurus.is_common(word) or (has_own_lexicon and word in context.lexicon):
            known += not is_short
        elif word.isalpha():
            may_be_name_or_short = word.isascii() and (word[0].isupper() or is_short)
            unknown += not may_be_name_or_short
    return known >= unknown


def _some_answers(state: SearchState) -> list[StoredAnswer]:
    """The nearest misses and a random few, since a changed model may differ only on attacked text."""
    chosen = state.nearest_misses
    chosen += state.rng.sample(state.tried, min(len(state.tried), STORED_ANSWERS - len(chosen)))
    return [StoredAnswer(text.edits, state.attacked.margins[text.key]) for text in dict.fromkeys(chosen)]
