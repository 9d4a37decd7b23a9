"""A gate fails when it should."""

import json
import sys
from dataclasses import dataclass, fields, replace
from math import nan

import pytest
from conftest import REVIEWS, TINY, WORDS, by_spelling, keywords

import unswap
from unswap.attacks import DeepWordBug
from unswap.results.settings import Conditions
from unswap.threats.constraints import MaxDistance

TEXTS = [text for text, _ in REVIEWS]


def audit(model, rows=REVIEWS, **options):
    defaults = {"attacks": "deepwordbug", "threat": "stock", "labels": keywords.labels}
    return unswap.audit(model, rows, **defaults | options)


def failures(result):
    assert result.passed is False
    return " ".join(result.summary["gate"]["failures"])


def always(texts):
    return [[0, 2 + len(text) / 100] for text in texts]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"only_label": "positive"},
        {"target": "negative"},
        {"rows": TEXTS},
        {"rows": [row for row in REVIEWS if row[1] == "positive"]},
    ],
)
def test_one_answer_for_everything_fails(options):
    assert "one answer" in failures(audit(always, fail_under=0.4, **options))
    assert audit(by_spelling, fail_under=0.4, **options).passed


def test_nearly_one_answer_fails():
    def nearly(texts):
        return [[3, 0] if text == TEXTS[0] else [0, 3] for text in texts]

    assert "one answer" in failures(audit(nearly, only_label="positive", fail_under=0.9))


@pytest.mark.parametrize("narrowed", [{"only_label": "positive"}, {"target": "negative"}])
def test_a_filter_that_flags_most_other_texts_fails(narrowed):
    def passing(count):
        passed = [text for text, label in REVIEWS if label == "negative"][:count]
        return lambda texts: [[3, 0] if text in passed else [0, 3] for text in texts]

    result = audit(passing(3), fail_under=0.9, **narrowed)
    assert result.robust_accuracy == 1
    assert failures(result) == "clean accuracy on the other labels is significantly below chance"
    assert audit(passing(8), fail_under=0.9, **narrowed).passed  # 8 of 18 is within chance


def test_lost_clean_accuracy_fails_even_if_robustness_is_level():
    def careless(texts):
        return [[2, 0] if "story" in text else row for text, row in zip(texts, keywords(texts))]

    baseline = audit(keywords)
    result = audit(careless, baseline=baseline)
    assert result.robust_accuracy == baseline.robust_accuracy
    assert "clean accuracy is significantly below" in failures(result)
    only = {"only_label": "negative"}
    assert "other labels" in failures(audit(careless, baseline=audit(keywords, **only), **only))
    assert audit(keywords, baseline=baseline).passed and baseline.passed is None


def test_untested_texts_are_unknown_and_too_many_fail(tmp_path):
    def fragile(texts):
        return by_spelling([text if "dull" not in text and "great" not in text else {}[text] for text in texts])

    baseline = audit(by_spelling)
    result = audit(fragile, fail_under=0.5, baseline=baseline, out=tmp_path)
    assert "6 of 36 texts are untested" in failures(result) and "less robust" not in failures(result)
    assert not unswap.compare(baseline, result).lost
    page = (tmp_path / "report.html").read_text()
    assert "if they all held, it would be 100.0%" in page and "Gate failed: 6 of 36" in page


@pytest.mark.parametrize("keep", [0, 10, 35, None])
def test_a_cut_run_is_no_baseline(keep, tmp_path):
    audit(by_spelling, out=tmp_path)
    path = tmp_path / "outcomes.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:keep]))
    if keep is None:
        path.unlink()
    with pytest.raises(unswap.InputError, match="is damaged"):
        audit(keywords, baseline=tmp_path)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"masked_lm": TINY}, "the masked language model"),
        ({"attacks": [DeepWordBug(constraints=(MaxDistance(1),))]}, "the attacks"),
        ({"label_map": {"negative": "positive", "positive": "negative"}}, "what the file's labels mean"),
        ({"seed": 1}, "the seed"),
        ({"n": 9}, "the examples"),
    ],
)
def test_a_baseline_must_be_the_same_test(change, name):
    with pytest.raises(unswap.InputError, match=f"differ in {name}.*Audit both models"):
        audit(keywords, baseline=audit(keywords), **change)


def test_a_baseline_from_another_release_says_to_audit_it_again():
    run = audit(keywords)

    def changed(**summary):
        return replace(run, summary=run.summary | summary)

    with pytest.raises(unswap.InputError, match=r"standard-1.*standard-2.*again with this release"):
        unswap.compare(changed(suite="standard-1", attack_hashes={"pwws": "1"}), changed(suite="standard-2"))
    with pytest.raises(unswap.InputError, match=r"--only-label or --target, unswap 0\.2\.0.*with this release"):
        unswap.compare(changed(format=1, version="0.2.0", data_hash="1"), run)


@pytest.mark.parametrize("name", [field.name for field in fields(Conditions)])
def test_every_condition_is_named_in_plain_words(name, monkeypatch):
    run = audit(keywords, n=2)
    monkeypatch.setattr(type(run.settings), "other_conditions", lambda old, new: [name])
    with pytest.raises(unswap.InputError, match=r"differ in [a-z' ]+ \(set by "):
        unswap.compare(run, run)


def test_a_foreign_summary_is_no_baseline(tmp_path):
    whole = audit(keywords, out=tmp_path).summary
    foreign = [{"format": "csv"}, {"format": None}, {"format": [1]}, {"format": 1}, [1], "text"]
    lacking = [{key: whole[key] for key in whole if key != lost} for lost in ("threat_limits", "labels", "checks")]
    misshapen = [whole | {key: 7} for key in ("threat_limits", "attacks", "attack_names")]
    for summary in foreign + lacking + misshapen:
        (tmp_path / "summary.json").write_text(json.dumps(summary))
        with pytest.raises(unswap.InputError, match=r"summary\.json"):
            audit(keywords, baseline=tmp_path)


def test_models_with_other_names_for_their_labels_compare():
    renamed = {"labels": ["bad", "good"], "label_map": {"negative": "bad", "positive": "good"}}
    assert audit(keywords, baseline=audit(keywords), **renamed).passed


def test_a_run_cannot_replace_its_own_baseline(tmp_path):
    audit(by_spelling, out=tmp_path)
    with pytest.raises(unswap.InputError, match="its own baseline"):
        audit(by_spelling, out=tmp_path, baseline=tmp_path)


def exits(texts):
    return keywords(texts) if set(texts) <= set(TEXTS) else sys.exit(0)


@pytest.mark.download
def test_a_model_that_exits_fails_the_run(command, reviews, tmp_path):
    (tmp_path / "leaves.py").write_text("raise SystemExit(0)")
    for model in "test_gate:exits", "leaves:model":
        code, _, err = command("audit", model, reviews, "--attack", "deepwordbug", "--labels", "negative,positive")
        assert code == 3 and "tried to end the program" in err


def test_the_verdict_is_printed(command, reviews):
    quick = reviews, "--attack", "deepwordbug", "--threat", "stock", "--fail-under", 0.9
    code, out, _ = command("audit", "conftest:by_spelling", *quick)
    assert code == 0 and out.endswith("Gate passed: at least 90.0% under attack.\n")
    code, out, _ = command("audit", "conftest:keywords", *quick, "--out", "weak")
    assert code == 1 and out.endswith("Gate failed: robust accuracy 50.0% is under 90.0%.\n")
    assert "Gate failed" in command("report", "weak")[1]


def praise(text):
    return sum(word in text for word in WORDS["positive"])


@pytest.mark.parametrize("answer", [lambda count: [0, 3 * count], lambda count: 0.5 + 0.4 * count])
def test_a_text_moved_to_a_tie_is_broken(answer):
    result = audit(lambda texts: [answer(praise(text)) for text in texts], fail_under=0.9)
    assert result.clean_accuracy == 1 and "50.0% is under" in failures(result)


@dataclass(frozen=True)
class SpoilsAttackedTexts(unswap.Defense):
    kind = "spoils"

    def logits(self, texts, score):
        return score(texts) * [[1 if text in TEXTS else nan] for text in texts]


@pytest.mark.download
def test_scores_that_are_not_numbers_are_no_survival():
    def named(texts):
        return [{"label": praise(text), "score": 0.9 if text in TEXTS else nan} for text in texts]

    with pytest.raises(unswap.RunError, match="no figure"):
        audit(named, n=8)
    with pytest.raises(unswap.RunError, match="no figure"):
        audit(keywords, n=8, repair=SpoilsAttackedTexts(), encoder=TINY)


@pytest.mark.parametrize("rows", [REVIEWS, TEXTS], ids=["labelled", "unlabelled"])
def test_a_run_on_another_label_is_no_baseline(rows):
    baseline = audit(keywords, rows, only_label="positive")
    assert audit(by_spelling, rows, only_label="positive", baseline=baseline).passed
    for other in "negative", None:
        with pytest.raises(unswap.InputError, match="cannot be compared"):
            audit(keywords, rows, only_label=other, baseline=baseline)
