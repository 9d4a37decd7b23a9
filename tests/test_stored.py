"""What release 0.2.0 stored opens whole. The expected values are those that it printed itself."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from conftest import REVIEWS

import unswap

STORED = Path(__file__).with_name("stored") / "0.2.0"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_run_folder():
    run = unswap.Audit.load(STORED / "run")
    assert (run.robust_accuracy, run.bare.robust_accuracy, run.passed) == (5 / 6, 2 / 6, None)
    for own in run, run.bare:
        assert own.summary == json.loads((own.folder / "summary.json").read_text())
        stored = lines(own.folder / "outcomes.jsonl")
        newer = {"answers": [], "trick": None, "tricks": {}, "best_margin": None}
        assert [asdict(outcome) for outcome in own.outcomes] == [line | newer for line in stored]
    assert run.repairs == lines(STORED / "run/repairs.jsonl") != []


def test_commands_read_a_run_folder(command, tmp_path):
    run = STORED / "run"
    assert "through denoiser: 83.3%" in command("report", run)[1]
    assert command("report", run / "bare", run, "--out", "both.html")[0] == 0
    assert "within noise" in (tmp_path / "both.html").read_text()
    assert command("export", run / "bare", "--out", "wins.jsonl")[0] == 0
    assert len(lines(tmp_path / "wins.jsonl")) == 4


def test_a_run_folder_is_a_baseline_and_is_never_written_to(tmp_path):
    options = {"n": 6, "attacks": "deepwordbug", "threat": "stock", "precision": "fp32"}
    options |= {"encoder": "base", "masked_lm": "base"}
    baseline = unswap.Audit.load(STORED / "run/bare")
    again = unswap.audit(STORED / "trained", REVIEWS, baseline=baseline, **options)
    assert again.passed
    assert {win.adversarial_text for win in again.wins} == {win.adversarial_text for win in baseline.wins}

    copy = shutil.copytree(baseline.folder, tmp_path / "copy")
    with pytest.raises(unswap.InputError, match="another release"):
        unswap.audit(STORED / "trained", REVIEWS, out=copy, **options)
    assert unswap.Audit.load(copy).outcomes == baseline.outcomes


def test_a_baseline_under_the_older_natural_threat_says_to_run_it_again(tmp_path):
    copy = shutil.copytree(STORED / "run/bare", tmp_path / "copy")
    summary = json.loads((copy / "summary.json").read_text())
    summary["threat_limits"]["natural"] = True
    (copy / "summary.json").write_text(json.dumps(summary))
    with pytest.raises(unswap.InputError, match=r"unswap 0\.2\.0, whose attacks were weaker\. Audit that model again"):
        unswap.audit(STORED / "trained", REVIEWS, n=6, attacks="deepwordbug", baseline=copy)


def test_a_trained_model_and_its_record(tmp_path):
    model = unswap.load(STORED / "trained")
    assert model.labels == ["negative", "positive"]
    assert model.logits(["The movie was great."])[0] == pytest.approx([-2.2272906, 2.3686428], abs=1e-4)
    copy = shutil.copytree(STORED / "trained", tmp_path / "copy")
    with pytest.raises(unswap.InputError, match="already holds a trained model"):
        unswap.train(STORED / "trained", REVIEWS, copy, method="plain")


def test_a_fitted_repair():
    (result,) = unswap.Denoiser(STORED / "fitted", precision="fp32")(["The movie was terrbile."])
    assert (result.text, result.suspicion) == ("The movie was terrible.", pytest.approx(0.33, abs=0.01))


def test_a_built_lexicon():
    (near,) = unswap.load_lexicon(STORED / "lexicon.npz").neighbors(["movie"])
    assert [word for word, _ in near] == ["film", "great", "good", "boring", "dull"]
    assert near[0][1] == pytest.approx(0.9612784, abs=1e-6)
