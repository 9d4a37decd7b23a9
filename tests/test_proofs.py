"""Proofs in an audit: what is claimed, when nothing is, and that a wrong one is caught."""

import io
from dataclasses import dataclass, replace

import numpy as np
import pytest
from conftest import SMALL_HELPERS, WORDS, keywords
from rich.console import Console

import unswap
from unswap.auditing.victim import Victim
from unswap.defenses.proof import obstacle_to_proof
from unswap.defenses.vote_table import FULL_VOTE, VoteTable
from unswap.defenses.votes import Votes
from unswap.results.report.markdown import markdown
from unswap.results.report.terminal import show

pytestmark = pytest.mark.download

LISTED = WORDS["negative"] + WORDS["positive"]
TABLE = VoteTable(LISTED, FULL_VOTE * np.array([[0, 0]] + [[1, 0]] * 6 + [[0, 1]] * 6))
VOTES = Votes(table=TABLE, head_starts=(FULL_VOTE // 2, 0), close=FULL_VOTE // 4, words=1)
# With 1 to 6 words that vote, the radius is 0, 0, 1, 1, 2, 2 for a positive text, and 0, 1, 1, 2, 2, 3 for a negative.
ROWS = [(f"It was {' '.join(words[:count])}.", label) for label, words in WORDS.items() for count in range(1, 7)]
PROVED = 9 / 12


@dataclass(frozen=True)
class Lowercase(unswap.Defense):
    kind = "lowercase"

    def rewrite(self, texts):
        return [text.lower() for text in texts]


@dataclass(frozen=True)
class Worst(unswap.Attack):
    """It puts a word of the other label in place of one more word at a time."""

    name: str = "worst"
    constraints: tuple = ()

    def search(self, state):
        text = state.text
        against = "great" if text.original(2) in WORDS["negative"] else "dull"
        for position in range(2, len(text)):
            text = text.swap(position, against)
            yield from state.attempt([text])


@dataclass(frozen=True, kw_only=True, eq=False)
class Boastful(Votes):
    def radii(self, texts, most):
        return [radius + 1 for radius in super().radii(texts, most)]


def audited(defenses, attacks=None, **options):
    options = {"threat": "stock", "precision": "fp32", **SMALL_HELPERS, **options}
    return unswap.audit(keywords, ROWS, repair=defenses, attacks=attacks or [Worst()], **options)


def fired(audit):
    return {check["name"]: check["fired"] for check in audit.summary["checks"]}


@pytest.fixture(scope="module")
def proved(tmp_path_factory):
    return audited([VOTES, Lowercase()], out=tmp_path_factory.mktemp("proved"))


def test_the_bounds_meet_under_the_best_attack(proved):
    assert proved.certified_accuracy == PROVED
    assert proved.certified_threat == "any one word replaced, added or removed"
    curve = proved.summary["proof"]["curve"]
    assert [round(12 * bounds["proved"]) for bounds in curve[:5]] == [12, 9, 5, 1, 0]
    assert all(bounds["proved"] == bounds["unbroken"] for bounds in curve)
    assert proved.robust_accuracy == 0  # so proved texts are attacked too
    assert not fired(proved)["broken proof"]
    assert unswap.Audit.load(proved.folder).certified_accuracy == PROVED
    assert proved.bare.certified_accuracy is None


def test_no_built_in_attack_breaks_a_text_within_its_proof():
    audit = audited(VOTES, ["characters", "deepwordbug", "textbugger", "label-only"])
    radii = dict(audit.summary["proof"]["radii"])
    wins = [win for win in audit.wins if radii[win.row] > 0]
    assert wins and all(VOTES.words_changed(win.input, win.adversarial_input) > radii[win.row] for win in wins)


def test_a_search_through_votes_is_not_steered_by_the_model_behind(victim):
    model = unswap.load(victim, precision="int8")
    long_text = "very " * 600 + "great"
    assert model.gradients() and model.visible_span(long_text)[1] < len(long_text)
    attacked = Victim(unswap.defend(model, VOTES), timeout=None).classifier
    assert attacked.gradients() is None and attacked.drafts() is None
    assert attacked.visible_span(long_text) == (0, len(long_text))
    assert obstacle_to_proof(VOTES, attacked) is None


def test_a_proof_that_claims_one_word_too_many_is_withdrawn_and_fails_the_gate():
    audit = audited(Boastful(**vars(VOTES)), fail_under=0)
    assert fired(audit)["broken proof"]
    assert audit.certified_accuracy is None and "proof" not in audit.summary
    assert audit.summary["gate"]["failures"] == ["an attack broke a text that was proved safe"]
    assert "No proof is claimed" in markdown([audit])


def test_nothing_is_claimed_with_a_defense_in_front():
    audit = audited([Lowercase(), VOTES], "none")
    assert audit.certified_accuracy is None and audit.certified_threat is None
    assert "No proof is claimed. lowercase stands in front" in markdown([audit])


def test_a_guards_proof_is_about_its_flagged_texts():
    audit = audited(VOTES, "none", guard="positive")
    assert audit.certified_accuracy == 4 / 6
    assert audit.summary["proof"]["curve"][1]["unbroken"] is None


def test_a_proof_about_flags_says_nothing_of_labels():
    defended = unswap.defend(keywords, replace(VOTES, flagging=(1,)), guard="positive")
    options = {"attacks": "none", **SMALL_HELPERS}
    assert unswap.audit(defended, ROWS, **options).certified_accuracy == 4 / 6
    assert "about a guard's flags" in unswap.audit(defended, ROWS, guard="none", **options).summary["no_proof"]


def test_a_proof_does_not_pass_a_gate_on_the_accuracy_under_attack():
    assert audited(VOTES, fail_under=0.5).passed is False


def test_losing_a_proof_is_a_regression(proved):
    audit = audited([Lowercase(), VOTES], baseline=proved)
    (failure,) = audit.summary["gate"]["failures"]
    assert "fewer texts are proved safe" in failure and "9 texts worse" in failure
    assert "| no proof | worse" in markdown([proved, audit])
    assert unswap.compare(audit, proved).proved.better == 9


def test_proofs_are_compared_for_the_same_number_of_words(proved):
    change = unswap.compare(proved, audited(replace(VOTES, words=3))).proved
    assert (change.worse, change.better) == (0, 0)


def test_every_report_has_the_proof_with_its_threat(proved):
    console = Console(file=io.StringIO(), width=400)
    show([proved], console)
    for report in console.file.getvalue(), markdown([proved]), (proved.folder / "report.html").read_text():
        assert "Proved: 75.0% (47% to 91%) stay correct with any one word replaced" in report
        assert "their figure can be lower" in report
        assert "Not broken (at most)" in report and "joining two, can count as two" in report
        assert "What the defense wins back" in report


def test_a_defense_that_rewrites_nothing_is_credited_with_the_attacks_that_it_undoes():
    @dataclass(frozen=True)
    class Joined(Worst):
        def search(self, state):
            yield from state.attempt([state.text.swap(0, "dull," * 9 + "dull")])

    assert audited(VOTES, [Joined()]).summary["repair_rate"] == 5 / 6
