"""A run describes the model as it is now."""

import json
import shutil
import threading
from asyncio import CancelledError
from dataclasses import dataclass, replace

import pytest
from conftest import REVIEWS, TINY, by_spelling, keywords

import unswap
from unswap.language.english.language import ENGLISH
from unswap.models.huggingface import HuggingFaceClassifier

CLEAN = {text for text, _ in REVIEWS}


def audit(model, **options):
    return unswap.audit(model, REVIEWS, attacks="deepwordbug", threat="stock", **options)


def timeless(result):
    return [replace(outcome, seconds=0) for outcome in result.outcomes]


class Service:
    """One name, with whichever code is deployed behind it."""

    labels = keywords.labels

    def __init__(self, deployed):
        self.deployed = deployed

    def __call__(self, texts):
        return self.deployed(texts)


def interrupt(folder, lines):
    path = folder / "outcomes.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:lines]))
    (folder / "summary.json").unlink()


def test_code_is_audited_again_and_its_last_run_is_kept(tmp_path):
    for where in {"under": tmp_path / "runs"}, {"out": tmp_path / "out"}:
        strong = audit(Service(by_spelling), **where)
        weak = audit(Service(keywords), **where)
        kept = strong.folder if "under" in where else strong.folder / "previous"
        assert (strong.robust_accuracy, weak.robust_accuracy, weak.summary["reused"]) == (1, 0.5, 0)
        assert (unswap.Audit.load(kept).robust_accuracy, unswap.Audit.load(weak.folder).robust_accuracy) == (1, 0.5)


@pytest.mark.parametrize(("before", "after"), [(by_spelling, keywords), (keywords, by_spelling), (keywords, keywords)])
def test_resuming_replays_stored_answers(before, after, tmp_path):
    audit(Service(before), out=tmp_path)
    interrupt(tmp_path, 30)
    said = []
    resumed = audit(Service(after), out=tmp_path, announce=said.append)
    assert timeless(resumed) == timeless(audit(Service(after))) == sorted_by_row(unswap.Audit.load(tmp_path))
    assert resumed.summary["reused"] == (30 if before is after else 0)
    assert ("Reusing 30 outcomes" if before is after else "starts again") in said[-1]


def sorted_by_row(result):
    return sorted(timeless(result), key=lambda outcome: outcome.row)


def test_a_checkpoint_is_reused_only_while_it_is_the_same(victim, tmp_path, caplog):
    model = shutil.copytree(victim, tmp_path / "model")
    first = audit(model, under=tmp_path)
    again = audit(model, under=tmp_path)
    assert (again.folder, again.summary["reused"]) == (first.folder, len(REVIEWS))
    assert "Reusing 36 outcomes" in caplog.text and "Reused" in (again.folder / "report.html").read_text()

    config = json.loads((model / "tokenizer_config.json").read_text())
    (model / "tokenizer_config.json").write_text(json.dumps(config | {"do_lower_case": False}))
    assert audit(model, under=tmp_path).summary["reused"] == 0
    with pytest.raises(unswap.InputError, match=r"other settings \(revision\)"):
        audit(model, out=first.folder)


def test_only_unswaps_own_repairs_are_proved_the_same(victim):
    class Changed(unswap.MaskDefense):
        pass

    assert unswap.defend(victim, unswap.MaskDefense(model=TINY)).describe().revision
    assert unswap.defend(victim, Changed(model=TINY)).describe().revision is None


class QuotaError(Exception):
    pass


@pytest.mark.parametrize("error", [ConnectionError("refused"), RuntimeError("HTTP 503"), QuotaError()])
def test_an_outage_is_no_outcome(error, tmp_path):
    def down(texts):
        if not CLEAN.issuperset(texts):
            raise error
        return by_spelling(texts)

    with pytest.raises(unswap.RunError):
        audit(Service(down), out=tmp_path)
    assert not (tmp_path / "summary.json").exists()
    assert audit(Service(by_spelling), out=tmp_path).robust_accuracy == 1


@pytest.mark.parametrize("error", [TimeoutError(), QuotaError(), CancelledError()])
@pytest.mark.parametrize("failing", [range(0, 10_000, 3), range(2, 12)], ids=["now and then", "for a while"])
def test_passing_failures_change_no_result(error, failing):
    calls = iter(range(10_000))

    def flaky(texts):
        if next(calls) in failing:
            raise error
        return keywords(texts)

    assert timeless(audit(Service(flaky))) == timeless(audit(keywords))


def test_a_row_that_hangs_is_named_and_the_others_are_saved(tmp_path):
    def hanging(texts):
        if REVIEWS[7][0] in texts:
            threading.Event().wait()
        return keywords(texts)

    with pytest.raises(unswap.RunError, match="no answer on row 7 "):
        audit(Service(hanging), out=tmp_path, timeout=1)
    resumed = audit(Service(keywords), out=tmp_path)
    assert resumed.summary["reused"] == len(REVIEWS) - 1 and timeless(resumed) == timeless(audit(keywords))


def test_a_row_without_an_answer_is_named():
    def silent(texts):
        return [None if text == REVIEWS[7][0] else row for text, row in zip(texts, keywords(texts))]

    result = audit(Service(silent))
    assert [outcome.row for outcome in result.outcomes if outcome.outcome == "untested"] == [7]
    assert any(check["detail"].endswith("rows: 7.") for check in result.summary["checks"])


def test_a_checkpoints_error_is_tried_again(victim, tmp_path):
    whole = audit(victim, out=tmp_path)
    first, *rest = (tmp_path / "outcomes.jsonl").read_text().splitlines(keepends=True)
    failed = json.loads(first) | {"outcome": "untested", "reason": "the model raised KeyError"}
    (tmp_path / "outcomes.jsonl").write_text("".join([json.dumps(failed) + "\n", *rest]))
    again = audit(victim, out=tmp_path)
    assert again.summary["reused"] == len(REVIEWS) - 1 and again.robust_accuracy == whole.robust_accuracy
    assert not again.summary["untested"]


@pytest.mark.parametrize("rows", [REVIEWS, sorted(CLEAN)], ids=["labelled", "unlabelled"])
def test_another_choice_of_rows_is_another_run(rows, victim, tmp_path):
    model = unswap.load(victim)
    choices = [({}, 36), ({"only_label": "positive"}, 18), ({"only_label": "negative"}, 18)]
    choices += [({"only_label": "negative", "n": 5}, 5), ({"only_label": "negative", "n": 3}, 3)]
    for choice, size in choices:
        result = unswap.audit(model, rows, attacks="deepwordbug", under=tmp_path, **choice)
        assert (result.summary["examples"], result.summary["reused"]) == (size, 0)


def test_an_attack_of_ones_own_is_run_again(victim, tmp_path):
    words = ["awful"]

    @dataclass(frozen=True)
    class Swap(unswap.Attack):
        name: str = "swap"
        constraints: tuple = ()

        def search(self, state):
            yield from state.attempt([state.text.swap(place, words[0]) for place in range(len(state.text))])

    def run():
        result = unswap.audit(victim, REVIEWS, attacks=[Swap()], threat="stock", under=tmp_path)
        assert result.summary["reused"] == 0 and {edit.new for win in result.wins for edit in win.edits} == set(words)
        return result

    run()
    words[0] = "great"
    interrupt(run().folder, 30)
    words[0] = "awful"
    run()


@dataclass(frozen=True)
class Anything(unswap.Constraint):
    pass


class Subclass(HuggingFaceClassifier):
    pass


@pytest.mark.parametrize("own", ["threat", "language", "classifier"])
def test_other_code_of_ones_own_is_not_taken_on_trust(own, victim, tmp_path):
    model = Subclass.from_pretrained(victim) if own == "classifier" else unswap.load(victim)
    options = {
        "threat": unswap.Threat(also=(Anything(),)) if own == "threat" else "stock",
        "language": replace(ENGLISH) if own == "language" else "en",
    }
    for _ in range(2):
        result = unswap.audit(model, REVIEWS[4:8], attacks="deepwordbug", out=tmp_path, **options)
        assert result.summary["reused"] == 0


def test_a_helper_model_is_known_by_its_files(victim, tmp_path):
    encoder = shutil.copytree(victim, tmp_path / "encoder")
    options = {"encoder": str(encoder), "under": tmp_path, "n": 4}
    first = audit(victim, **options)
    assert audit(victim, **options).summary["reused"] == 4
    config = json.loads((encoder / "config.json").read_text())
    (encoder / "config.json").write_text(json.dumps(config | {"hidden_act": "relu"}))
    assert audit(victim, **options).summary["reused"] == 0
    with pytest.raises(unswap.InputError, match="cannot be compared"):
        audit(victim, baseline=first, **options)


def test_cut_records_of_a_repair_are_made_again(victim, tmp_path):
    options = {"repair": unswap.MaskDefense(model=TINY, n=1), "encoder": TINY, "n": 4, "out": tmp_path}
    whole = audit(victim, **options)
    path = tmp_path / "repairs.jsonl"
    path.write_text(path.read_text().splitlines(keepends=True)[0])
    again = audit(victim, **options)
    assert again.summary["reused"] and again.summary["repaired"] == whole.summary["repaired"]


def test_an_outage_on_the_other_labels_is_no_mistake():
    def down_for_one(texts):
        if REVIEWS[0][0] in texts:
            raise ConnectionError
        return keywords(texts)

    with pytest.raises(unswap.RunError, match="no answer on row 0 "):
        audit(Service(down_for_one), only_label="positive")


def test_a_fallback_after_the_time_limit_is_no_answer():
    def with_fallback(texts):
        try:
            if REVIEWS[7][0] in texts:
                threading.Event().wait()
            return keywords(texts)
        except BaseException:
            return [[1, 0]] * len(texts)

    with pytest.raises(unswap.RunError, match="no answer on row 7 "):
        audit(Service(with_fallback), timeout=1)
