import csv
import re

import pytest
import torch
from conftest import REVIEWS, TINY
from safetensors.torch import load_file
from transformers import pipeline

import unswap
from unswap.training.training import Training

QUICK = ("--attack", "deepwordbug", "--threat", "stock")


def test_training_from_a_base_model_resumes_and_never_overwrites(command, reviews, tmp_path, monkeypatch):
    train = ("train", TINY, reviews, "--steps", 2, "--epochs", 2, "--batch-size", 8, "--save-steps", 3, "--out")
    assert command(*train, "whole")[0] == 0
    assert pipeline("text-classification", "whole")("fine")[0]["label"] in ("negative", "positive")
    assert "Swaps(steps=2" in (tmp_path / "whole/README.md").read_text()
    assert command(*train, "whole")[0] == command(*train, tmp_path)[0] == 2

    backward, calls = Training.backward, []

    def counted(*arguments, **options):
        calls.append(None)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return backward(*arguments, **options)

    monkeypatch.setattr(Training, "backward", counted)
    assert command(*train, "cut")[0] == 130
    (tmp_path / "cut/checkpoints/checkpoint-9").mkdir()  # as a kill in the middle of a save leaves it
    (tmp_path / "cut/checkpoints/checkpoint-9/trainer_state.json").write_text("{")
    assert command(*train, "cut", "--seed", 1)[0] == 2
    assert command(*train, "cut")[0] == 0 and len(calls) == 8 + 4
    torch.testing.assert_close(*(load_file(f"{name}/model.safetensors") for name in ("cut", "whole")), atol=0, rtol=0)


def test_a_totals_row_does_not_become_a_class(tmp_path):
    rows = [*REVIEWS, ("Total", 36)]
    with pytest.raises(unswap.InputError, match="Only one row has the label '36'"):
        unswap.train(TINY, rows, tmp_path / "out", epochs=1, method="plain")
    unswap.train(TINY, rows, tmp_path / "out", epochs=1, method="plain", label_map={36: ""})
    assert unswap.load(tmp_path / "out").labels == ["negative", "positive"]


def test_training_keeps_a_classifiers_label_order_and_its_best_epoch(victim, tmp_path):
    start = unswap.load(victim)
    start.model.config.id2label = {0: "zeta", 1: "alpha"}
    for part in start.model, start.tokenizer:
        part.save_pretrained(tmp_path / "start")
    rows = [(text, "Alpha" if label == "positive" else "zeta") for text, label in REVIEWS]
    options = {"method": "freelb", "epochs": 2, "lora": 2, "learning_rate": 1e-3, "keep_best": "deepwordbug"}
    metrics = unswap.train(tmp_path / "start", rows, tmp_path / "out", validation=rows[:12], **options)
    with pytest.raises(unswap.InputError, match="0=alpha,1=zeta"):
        unswap.train(tmp_path / "start", [(text, int(label == "zeta")) for text, label in rows], tmp_path / "swapped")
    result = unswap.audit(tmp_path / "out", rows[:12], attacks="deepwordbug")
    assert result.summary["labels"] == ["zeta", "alpha"]
    assert metrics == {"accuracy": 1, "robust_accuracy": result.robust_accuracy}


def test_exported_wins_feed_training(command, victim, reviews, tmp_path):
    command("audit", victim, reviews, *QUICK, "--out", "run")
    wins = unswap.Audit.load("run").wins
    command("export", "run", "--out", "wins.csv")
    with (tmp_path / "wins.csv").open() as stream:
        assert sorted(map(tuple, list(csv.reader(stream))[1:])) == sorted({(w.adversarial_text, w.label) for w in wins})
    options = "--method plain --epochs 8 --learning-rate 5e-4 --augment wins.csv --validation wins.csv --out hard"
    code, out, _ = command("train", victim, reviews, *options.split())
    assert code == 0 and float(re.search(r"accuracy: ([\d.]+)", out)[1]) > 70
