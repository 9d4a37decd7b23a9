"""Decide which stored outcomes still describe the model."""

from collections.abc import Mapping, Sequence
from math import isclose

from unswap.auditing.victim import Prediction, Victim
from unswap.core.engine import ServiceError
from unswap.core.goal import goal_for, lead
from unswap.core.outcome import Outcome
from unswap.core.text import Text

EXACT = 1e-3  # in logits; batch mates move a score by far less
ROUGH = 0.02  # the same for the fast pass


def without_errors(stored: Sequence[Outcome]) -> list[Outcome]:
    """A row on which the model raised is tried again, as the cause may have gone."""
    failed = {outcome.row for outcome in stored if outcome.is_error}
    return [outcome for outcome in stored if outcome.row not in failed]


def answers_alike(
    stored: Sequence[Outcome], victim: Victim, clean: Mapping[int, Prediction], target: int | None
) -> bool:
    """Whether the model repeats its stored answers: on the clean texts, on the wins, and on some failed attempts."""
    if victim.description.random:
        return not stored
    return (
        all(_same_clean_answer(outcome, victim, clean.get(outcome.row)) for outcome in stored)
        and _wins_stand([outcome for outcome in stored if outcome.outcome == "broken"], victim)
        and _attempts_score_alike(stored, victim, target)
    )


def _same_clean_answer(outcome: Outcome, victim: Victim, prediction: Prediction | None) -> bool:
    if prediction is None or isinstance(prediction, ServiceError) or outcome.margin is None:
        return False
    classifier = victim.classifier
    margin = float(lead(classifier.decision, prediction, classifier.labels.index(outcome.predicted)))
    return margin >= 0 and isclose(margin, outcome.margin, abs_tol=EXACT)


def _wins_stand(wins: Sequence[Outcome], victim: Victim) -> bool:
    now = map(victim.label_of, victim.predict([win.adversarial_input for win in wins]))
    return list(now) == [victim.classifier.labels.index(win.adversarial_label) for win in wins]


def _attempts_score_alike(stored: Sequence[Outcome], victim: Victim, target: int | None) -> bool:
    classifier = victim.classifier
    attempts = [(outcome, answer) for outcome in stored for answer in outcome.answers]
    texts = [Text.parse(outcome.input).with_edits(answer.edits).input for outcome, answer in attempts]
    for (outcome, answer), logits in zip(attempts, victim.retrier.each(classifier.fast_logits, texts)):
        if isinstance(logits, ServiceError):
            return False
        goal = goal_for(classifier.labels.index(outcome.label), target, classifier.decision)
        margin = float(goal.margin(logits))
        has_changed_sides = (margin > 0) != (answer.margin > 0)
        if has_changed_sides or not isclose(margin, answer.margin, abs_tol=ROUGH):
            return False
    return True
