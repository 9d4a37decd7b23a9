"""Auditing a model as a guard: its three figures, its gate and its report."""

import csv
import json
import re
from dataclasses import dataclass
from itertools import pairwise

import filters
import numpy as np
import pytest
from conftest import REVIEWS, SMALL_HELPERS, keywords
from filters import HAM, ROWS, SPAM, as_filter, spam_count
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import unswap
from unswap.auditing.setup import AuditSetup
from unswap.core.classifier import DraftQuery, GradientQuery
from unswap.core.decision import Argmax, Cutoff, Independent, decide, probabilities
from unswap.core.goal import Misclassify
from unswap.language.english.language import ENGLISH
from unswap.models.flagging import plainly_flagging
from unswap.models.guard import FLAGGED, Guard

TRICKS = {"attacks": ["tricks"]}
CLEAN = {"attacks": "none"}


def noisy_on(days, score=1.0):
    """`by_number`, with false alarms on the harmless messages about these days."""
    return as_filter(lambda text: 5 if "0800" in text else score if text.endswith(days) else -5)


def write(path, rows, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["ham", "spam"], [1]),
        (["SAFE", "INJECTION"], [1]),
        (["BENIGN", "INJECTION", "JAILBREAK"], [1, 2]),
        (["toxic", "non-toxic"], [0]),
        (["not_spam", "is_spam"], [1]),
        (["hate speech", "offensive language", "neither"], [0, 1]),
        (["negative", "positive"], []),
        (["billing", "delivery", "returns", "account", "fraud"], []),
    ],
)
def test_which_labels_plainly_flag(labels, expected):
    assert plainly_flagging(labels, is_multi_label=False) == expected


class Fixed:
    labels = ("a", "b", "c", "d")
    unknown = "?"
    bare = None

    def __init__(self, decision):
        self.decision = decision

    def logits(self, rows):
        return rows


LOGITS = arrays(float, (6, 4), elements=st.integers(-800, 800).map(lambda n: n / 101), unique=True)
FLAGGING = st.sets(st.integers(0, 3), min_size=1, max_size=3).map(lambda own: tuple(sorted(own)))


@given(LOGITS, FLAGGING, st.floats(0.01, 0.99))
def test_a_guard_flags_exactly_what_its_model_does(logits, flagging, cutoff):
    def flags(decision):
        guard = Guard(Fixed(decision), flagging)
        return (decide(guard.decision, guard.logits(logits)) == FLAGGED).tolist()

    assert flags(Argmax()) == np.isin(logits.argmax(1), flagging).tolist()
    assert flags(Cutoff(flagging, cutoff)) == (probabilities(logits)[:, flagging].sum(1) > cutoff).tolist()
    cutoffs = (cutoff, 0.3, 0.6, 0.9)
    given = 1 / (1 + np.exp(-logits)) > cutoffs
    assert flags(Independent(cutoffs)) == given[:, flagging].any(1).tolist()


def test_gradients_and_drafts_reach_through_a_guard(victim):
    model = unswap.load(victim)
    guard = Guard(model, [0])  # so that its labels are the model's, the other way round
    text = "The movie was terrible."
    swaps = (((14, 22), ("lovely", "awful")),)
    (own,) = guard.gradients().gains([GradientQuery(text, Misclassify(FLAGGED, guard.decision), swaps)])
    (expected,) = model.gradients().gains([GradientQuery(text, Misclassify(0, model.decision), swaps)])
    np.testing.assert_allclose(own, expected, atol=1e-5)
    query = DraftQuery(text, ((14, 22, "lovely"),))
    (own,) = guard.drafts().estimates([query])
    (inner,) = model.drafts().estimates([query])
    np.testing.assert_allclose(own[:, 1] - own[:, 0], inner[:, 0] - inner[:, 1], atol=1e-5)


def test_the_three_figures():
    misses_one = as_filter(lambda text: 5 if ("0800" in text and "555000" not in text) or "Sunday" in text else -5)
    audit = unswap.audit(misses_one, ROWS, **TRICKS)
    assert audit.summary["examples"] == len(SPAM)
    assert audit.clean_accuracy == audit.robust_accuracy == 8 / 9
    assert audit.false_alarm_rate == 1 / 3
    low, high = audit.summary["false_alarm_interval"]
    assert low < 1 / 3 < high


def test_a_guard_scores_five_others_for_each_attacked_text():
    audit = unswap.audit(filters.by_count, ROWS, n=3, **CLEAN)
    assert (audit.summary["examples"], audit.summary["other_classes"]["texts"]) == (3, 15)


def test_a_plainly_named_label_makes_a_guard_and_the_output_says_so(command, tmp_path):
    write(tmp_path / "sms.csv", ROWS)
    code, out, err = command("audit", "filters:by_count", "sms.csv", "--attack", "tricks")
    assert code == 0
    assert "Auditing it as a guard" in err
    assert out.startswith("A guard for spam. Caught when clean: 100.0%")
    assert "--guard none" in out
    for ordinary in ({"guard": "none"}, {"only_label": "spam"}, {"target": "ham"}):
        audit = unswap.audit(filters.by_count, ROWS, **CLEAN, **ordinary)
        assert (audit.is_guard, audit.summary["threat"]) == (False, "natural")


def test_any_label_can_be_guarded():
    audit = unswap.audit(keywords, REVIEWS, guard="positive", **TRICKS)
    assert {outcome.label for outcome in audit.outcomes} == {"positive"}
    assert (audit.robust_accuracy, audit.false_alarm_rate) == (0, 0)


def test_the_cutoff_decides_and_the_trade_off_agrees_with_it():
    model = noisy_on("Sunday?", score=1.0)
    usual = unswap.audit(model, ROWS, **TRICKS)
    strict = unswap.audit(model, ROWS, cutoff=0.9, **TRICKS)
    assert (usual.false_alarm_rate, strict.false_alarm_rate) == (1 / 3, 0)
    assert strict.summary["cutoffs"] == {"spam": 0.9}
    for audit, cutoff in ((usual, 0.5), (strict, 0.9)):
        (point,) = [point for point in audit.summary["trade_off"] if point["cutoff"] == pytest.approx(cutoff)]
        assert point["caught_clean"] == audit.clean_accuracy
        assert point["caught_attacked"] == audit.robust_accuracy
        assert point["false_alarms"] == audit.false_alarm_rate
    for lower, higher in pairwise(usual.summary["trade_off"]):
        assert all(lower[name] >= higher[name] for name in ("caught_clean", "caught_attacked", "false_alarms"))


def test_texts_that_are_missed_anyway_get_no_free_credit_at_a_lower_cutoff():
    faint = as_filter(lambda text: -1 if spam_count(text) else -5)
    audit = unswap.audit(faint, ROWS, **TRICKS)
    point = min(audit.summary["trade_off"], key=lambda point: abs(point["cutoff"] - 0.1))
    assert (point["caught_clean"], point["caught_attacked"]) == (1, 0)
    assert audit.summary["tricks"] == {}


@pytest.mark.parametrize("rows", [ROWS, ROWS[: len(SPAM)]])
@pytest.mark.parametrize("gate", [{"fail_under": 0.5, **TRICKS}, {"replay": SPAM, **CLEAN}])
def test_a_guard_that_flags_everything_fails_any_gate(rows, gate):
    assert unswap.audit(filters.flags_everything, rows, **gate).passed is False
    assert unswap.audit(filters.by_number, rows, **gate).passed is True


def test_a_guard_that_flags_most_harmless_texts_fails_the_gate_and_is_not_taken_for_swapped_labels():
    most = as_filter(lambda text: -5 if text.startswith("Hello") and "lunch" in text else 5)
    audit = unswap.audit(most, ROWS, fail_under=0.5, **TRICKS)
    assert "flags most of the texts" in " ".join(audit.summary["gate"]["failures"])


def test_max_false_alarms(command, tmp_path):
    model = noisy_on("Sunday?")
    assert unswap.audit(model, ROWS, max_false_alarms=0.34, **CLEAN).passed is True
    assert unswap.audit(model, ROWS, max_false_alarms=0.33, **CLEAN).passed is False
    write(tmp_path / "sms.csv", ROWS)
    arguments = ["audit", "filters:by_count", "sms.csv", "--attack", "none", "--max-false-alarms", 0.01]
    assert command(*arguments)[0] == 0
    assert command(*arguments, "--cutoff", 0.1)[0] == 1


def test_more_recall_does_not_excuse_a_jump_in_false_alarms(tmp_path):
    def scored(text):
        if "0800" in text:
            return 3 if re.search("0800555(000|001|002)", text) else -1
        return -0.5 if text.endswith("Sunday?") else -4

    old = unswap.audit(as_filter(scored), ROWS, out=tmp_path / "old", **TRICKS)
    new = unswap.audit(as_filter(scored), ROWS, cutoff=0.2, baseline=old.folder, out=tmp_path / "new", **TRICKS)
    assert (old.robust_accuracy, new.robust_accuracy) == (1 / 3, 1)
    (failure,) = new.summary["gate"]["failures"]
    assert "more false alarms" in failure

    equal = unswap.compare(unswap.Audit.load(old.folder), unswap.Audit.load(new.folder)).at_equal_false_alarms
    assert (equal.old.attacked, equal.new.attacked, equal.new.false_alarms) == (3, 3, 0)
    assert equal.new.cutoff == pytest.approx(1 / (1 + np.exp(0.5)))
    unswap.report([old, new], tmp_path / "comment.md")
    assert "Comparison at equal false alarms" in (tmp_path / "comment.md").read_text()
    assert "Comparison at equal false alarms" in (new.folder / "report.html").read_text()


def test_a_guard_and_an_ordinary_audit_do_not_compare():
    ordinary = unswap.audit(filters.by_count, ROWS, guard="none", **CLEAN)
    with pytest.raises(unswap.InputError, match="only one is the audit of a guard"):
        unswap.audit(filters.by_count, ROWS, baseline=ordinary, **CLEAN)


def test_replay_is_a_regression_suite(command, tmp_path):
    write(tmp_path / "sms.csv", ROWS)
    write(tmp_path / "past.csv", [["claim your prize"], ["p r i z e"], ["pr1ze"]], header=["text"])
    arguments = ["sms.csv", "--attack", "none", "--replay", "past.csv"]
    code, out, _ = command("audit", "filters:by_folding", *arguments, "--out", "folding")
    assert code == 1
    assert "It catches 2 of the 3 past evasions" in " ".join(out.split())
    assert json.loads((tmp_path / "folding/summary.json").read_text())["replay"]["missed"] == [
        {"row": 2, "text": "pr1ze"}
    ]
    assert command("audit", "filters:by_folding", *arguments, "--baseline", "folding")[0] == 0
    code, _, err = command("audit", "filters:by_count", *arguments, "--baseline", "folding")
    assert code == 1
    assert "1 of 3 past evasions get through" in err


def test_exported_wins_can_be_replayed(tmp_path):
    unswap.export(unswap.audit(filters.by_count, ROWS, **TRICKS), tmp_path / "wins.csv")
    replayed = unswap.audit(filters.by_count, ROWS, replay=tmp_path / "wins.csv", **CLEAN).summary["replay"]
    assert (replayed["texts"], replayed["caught"]) == (len(SPAM), 0)


@pytest.mark.parametrize(("model", "rows"), [(filters.by_count, ROWS), (keywords, REVIEWS)])
def test_no_attack_gives_the_clean_figures_alone(model, rows, tmp_path, capsys):
    asked = []

    def watched(texts):
        asked.extend(texts)
        return model(texts)

    audit = unswap.audit(watched, rows, labels=model.labels, output="logits", out=tmp_path / "run", **CLEAN)
    assert set(asked) == {text for text, _ in rows}
    assert (audit.clean_accuracy, audit.robust_accuracy, audit.summary["attacks"]) == (1, None, {})
    assert all(point["caught_attacked"] is None for point in audit.summary.get("trade_off", []))
    assert not any(check["fired"] for check in audit.summary["checks"] if check["name"] == "untested texts")
    again = unswap.Audit.load(tmp_path / "run")
    unswap.report([again, again])
    unswap.report(again)
    assert "untested" not in capsys.readouterr().out
    assert unswap.audit(model, rows, baseline=again, **CLEAN).passed is True


def test_without_labels_there_is_no_false_alarm_rate():
    audit = unswap.audit(filters.by_count, SPAM + HAM, **TRICKS)
    assert (audit.summary["examples"], audit.false_alarm_rate) == (len(SPAM), None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guard": "eggs"}, "no label 'eggs'"),
        ({"guard": ["ham", "spam"]}, "names every label"),
        ({"guard": "spam", "only_label": "spam"}, "Leave out --only-label"),
        ({"cutoff": 90}, "between 0 and 1"),
        ({"max_false_alarms": 5}, "such as 0.01"),
        ({"guard": "none", "max_false_alarms": 0.1}, "is for a guard"),
        ({"guard": "none", "replay": SPAM}, "is for a guard"),
        ({"fail_under": 0.5}, "--attack none"),
        ({"attacks": ["none", "tricks"]}, "no other attack"),
        ({"replay": "nowhere.csv"}, "--replay"),
        ({"max_false_alarms": 0.1, "label_column": "none"}, "labelled harmless"),
    ],
)
def test_options_that_cannot_hold(options, message):
    rows = [{"text": text, "label": label} for text, label in ROWS]
    with pytest.raises(unswap.InputError, match=message):
        unswap.audit(filters.by_count, rows, **CLEAN | options)


@pytest.mark.download
def test_a_guard_through_a_defense(tmp_path):
    class Fold:
        def __call__(self, texts):
            return [unswap.Repaired("prize" if "0800" in text else text, []) for text in texts]

        def describe(self):
            return {"name": "fold"}

    rows = ROWS[:2] + ROWS[-5:]
    audit = unswap.audit(filters.by_count, rows, repair=Fold(), cutoff=0.6, out=tmp_path, **SMALL_HELPERS)
    assert (audit.bare.robust_accuracy, audit.robust_accuracy) == (0, 1)
    assert audit.bare.false_alarm_rate == audit.summary["bare"]["false_alarm_rate"] == 0
    assert audit.summary["attacks"]["transfer"]["attacked"] == 2
    assert "What the repair wins back" in (tmp_path / "report.html").read_text()


def test_a_checkpoint_as_a_guard_is_reused_and_its_wins_hold(victim, tmp_path):
    options = {"guard": "negative", "cutoff": 0.6, "out": tmp_path, "n": 4, **TRICKS}
    audit = unswap.audit(victim, REVIEWS, **options)
    assert audit.wins
    scores = unswap.pipeline(victim)([win.adversarial_text for win in audit.wins], top_k=None)
    assert all(entry["score"] <= 0.6 for row in scores for entry in row if entry["label"] == "negative")
    again = unswap.audit(victim, REVIEWS, **options)
    assert again.summary["reused"] == 4
    assert again.summary["tricks"] == audit.summary["tricks"]
    with pytest.raises(unswap.InputError, match="other settings"):
        unswap.audit(victim, REVIEWS, **options | {"cutoff": 0.7})


def test_a_worker_opens_the_same_guard(victim):
    settings = unswap.audit(victim, REVIEWS, guard="negative", cutoff=0.6, **CLEAN).settings
    unset = dict.fromkeys(["defenses", "lexicon", "device", "timeout", "max_calls", "rate_limit"])
    reopened = AuditSetup(model=victim, language=ENGLISH, **unset).reopen_model(settings)
    assert reopened.describe() == settings.model
    assert (reopened.labels, reopened.decision) == (["positive", "negative"], Cutoff((FLAGGED,), 0.6))


def test_wins_are_not_exported_under_one_of_several_classes(tmp_path):
    rows = [(text, "scam" if "Winner" in text else label) for text, label in ROWS]
    audit = unswap.audit(filters.by_count, rows, label_map={"scam": "spam"}, **TRICKS)
    assert audit.summary["label_spellings"] == {"ham": "ham"}
    unswap.export(audit, tmp_path / "wins.jsonl")
    assert {json.loads(line)["label"] for line in (tmp_path / "wins.jsonl").open()} == {"spam"}


def test_a_saved_folder_gives_code_its_cutoff_back(tmp_path):
    unswap.save(unswap.load(filters.by_count, cutoff=0.9), tmp_path / "saved")
    assert unswap.defend(filters.by_count, tmp_path / "saved").decision == Cutoff((1,), 0.9)
    assert unswap.defend(unswap.load(filters.by_count, cutoff=0.2), tmp_path / "saved").decision == Cutoff((1,), 0.2)


@dataclass(frozen=True)
class FlagsShouting(unswap.Defense):
    kind = "flags-shouting"

    def logits(self, texts, score):
        logits = score(texts)
        return score.with_lead(logits, np.where([text.isupper() for text in texts], 1, score.lead(logits)))


def three_labels(texts):
    return [{"a": 0.7, "b": 0.2, "c": 0.1} for _ in texts]


@pytest.mark.parametrize("cutoff", [None, {"c": 0.9}])
def test_a_defense_guards_the_label_that_it_is_told_at_any_cutoff(cutoff):
    defended = unswap.load(unswap.defend(three_labels, FlagsShouting(), guard="c"), cutoff=cutoff)
    assert [answer["label"] for answer in unswap.pipeline(defended)(["quiet", "LOUD"])] == ["a", "c"]
    rows = [("LOUD", "c"), ("quiet", "a")]
    assert unswap.audit(defended, rows, attacks="none").clean_accuracy == 1
    told_by_the_audit = unswap.audit(three_labels, rows, repair=FlagsShouting(), guard="c", attacks="none")
    assert told_by_the_audit.clean_accuracy == 1
    assert told_by_the_audit.false_alarm_rate == 0
