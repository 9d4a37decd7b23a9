import csv
import inspect
import itertools
import json
import re
import resource
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import fields, replace
from unittest import mock

import pytest
import torch
from conftest import REVIEWS, TINY
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from transformers import BertConfig, modeling_utils, pipeline
from typer.main import get_command

import unswap
from unswap.cli import app
from unswap.data.layout import Layout
from unswap.language.english.language import ENGLISH
from unswap.search.context import AttackContext
from unswap.training.job.schedule import Schedule, default_epochs, default_learning_rate
from unswap.training.loop import Training
from unswap.training.passes import Passes

pytestmark = pytest.mark.download

QUICK = ("--attack", "deepwordbug", "--threat", "stock")
BRIEFLY = {"method": "plain", "epochs": 1}
EASY = [(f"A {word} film.", label) for word, label in [("terrible", "negative"), ("great", "positive")]] * 18
NUMBERED = [(f"{text} ({number})", label) for number in range(6) for text, label in REVIEWS]


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


def record_of(folder):
    return json.loads((folder / "unswap_training.json").read_text())


@contextmanager
def files_limited_to(size):
    """As on a full disk, a write past `size` bytes fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def interrupted_at(step):
    backward = Training.backward
    calls = itertools.count(1)

    def counted(*arguments, **options):
        if next(calls) == step:
            raise KeyboardInterrupt
        return backward(*arguments, **options)

    with mock.patch.object(Training, "backward", counted), pytest.raises(KeyboardInterrupt):
        yield


def test_training_from_a_base_model_resumes_and_never_overwrites(command, tmp_path, monkeypatch):
    reviews = write_csv(tmp_path / "rows.csv", EASY)
    train = ("train", TINY, reviews, "--steps", 2, "--epochs", 2, "--batch-size", 8, "--save-steps", 3)
    train += ("--learning-rate", 2e-3, "--out")
    assert command(*train, "whole")[0] == 0
    assert pipeline("text-classification", "whole")("fine")[0]["label"] in ("negative", "positive")
    assert "Swaps(steps=2" in (tmp_path / "whole/README.md").read_text()
    assert command(*train, "whole")[0] == command(*train, tmp_path)[0] == 2

    backward = Training.backward
    calls = []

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
    assert command(*train, "cut")[0] == 0
    assert len(calls) == 8 + 4
    torch.testing.assert_close(*(load_file(f"{name}/model.safetensors") for name in ("cut", "whole")), atol=0, rtol=0)


def test_a_totals_row_does_not_become_a_class(tmp_path):
    rows = [*EASY, ("Total", 36)]
    with pytest.raises(unswap.InputError, match="Only one row has the label '36'"):
        unswap.train(TINY, rows, tmp_path / "out", epochs=1, method="plain")
    unswap.train(TINY, rows, tmp_path / "out", label_map={36: ""}, method="plain", epochs=8, learning_rate=1e-3)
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
    assert metrics["accuracy"] == metrics["recall/zeta"] == metrics["precision/alpha"] == 1
    assert metrics["robust_accuracy"] == result.robust_accuracy


def test_exported_wins_feed_training(command, victim, reviews, tmp_path):
    command("audit", victim, reviews, *QUICK, "--precision", "fp32", "--out", "run")
    wins = unswap.Audit.load("run").wins
    command("export", "run", "--out", "wins.csv")
    with (tmp_path / "wins.csv").open() as stream:
        assert sorted(map(tuple, list(csv.reader(stream))[1:])) == sorted({(w.adversarial_text, w.label) for w in wins})
    options = "--method plain --epochs 8 --learning-rate 5e-4 --augment wins.csv --validation wins.csv --out hard"
    code, out, _ = command("train", victim, reviews, *options.split())
    assert code == 0 and float(re.search(r"accuracy: ([\d.]+)", out)[1]) > 70


def test_the_defaults_teach_a_small_model_and_report_each_class(command, tmp_path):
    code, out, _ = command("train", TINY, write_csv(tmp_path / "rows.csv", NUMBERED), "--out", "out")
    assert code == 0
    assert float(re.search(r"([\d.]+)% of 44 rows that were not trained on", out)[1]) > 90
    assert re.findall(r"(\w+) +22 +[\d.]+% +[\d.]+%", out) == ["negative", "positive"]
    card = ModelCard.load(tmp_path / "out/README.md")
    assert card.data.base_model == TINY
    assert "Recall" in card.text


def test_the_longest_ascent_does_not_collapse_a_small_model(tmp_path):
    options = {"batch_size": 8, "epochs": 2, "learning_rate": 1e-3}
    assert unswap.train(TINY, NUMBERED, tmp_path / "own", method="pgd", steps=10, **options)["accuracy"] > 0.8


@pytest.mark.parametrize(
    "width, lora, rate", [(1024, None, 2e-5), (768, None, 2e-5), (128, None, 3e-4), (768, 8, 2e-4), (128, 8, 3e-3)]
)
def test_the_learning_rate_suits_the_size(width, lora, rate):
    assert default_learning_rate(BertConfig(hidden_size=width, num_attention_heads=2), lora) == rate


@pytest.mark.parametrize("rows, epochs", [(10, 20), (480, 10), (1600, 3), (10**6, 3)])
def test_a_small_file_gets_more_epochs(rows, epochs):
    assert default_epochs(rows, Schedule()) == epochs


def test_a_model_that_has_not_learnt_is_exit_code_3_and_does_not_load(command, tmp_path):
    train = ("train", TINY, write_csv(tmp_path / "rows.csv", NUMBERED), "--method", "plain", "--out", "out")
    code, out, err = command(*train, "--learning-rate", 1e-12, "--epochs", 0.2)
    assert code == 3
    assert "Recall" in out
    assert err.splitlines()[-1].startswith("Error: The model has not learnt: it")
    assert not record_of(tmp_path / "out")["finished"]
    with pytest.raises(unswap.InputError):
        unswap.load(tmp_path / "out")
    assert unswap.load(tmp_path / "out/not-learnt").labels == ["negative", "positive"]

    assert command(*train, "--learning-rate", 1e-3, "--epochs", 3, "--batch-size", 8, "--hold-out", 0)[0] == 0
    assert not (tmp_path / "out/not-learnt").exists()


def test_a_second_run_on_one_folder_is_refused(victim, tmp_path):
    def start_another(*_, **__):
        unswap.train(victim, REVIEWS, tmp_path, **BRIEFLY)

    with mock.patch.object(Training, "backward", start_another), pytest.raises(unswap.InputError, match="Another run"):
        unswap.train(victim, REVIEWS, tmp_path, **BRIEFLY)


def test_two_ranks_share_one_folder(tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    train = ["train", TINY, write_csv(tmp_path / "rows.csv", NUMBERED), "--out", tmp_path / "out"]
    options = ["--method=plain", "--learning-rate=1e-3", "--batch-size=4", "--epochs=3"]
    arguments = [*launch, "--nproc-per-node=2", "-m", "unswap", *train, *options]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Validation accuracy") == 1
    assert record_of(tmp_path / "out")["finished"]


@pytest.mark.parametrize("megabytes", [1, 25])  # the weights fail, or else the optimizer's state
def test_a_full_disk_is_one_line_and_the_run_can_be_repeated(megabytes, victim, tmp_path):
    with files_limited_to(megabytes * 10**6), pytest.raises(unswap.RunError, match=r"^Cannot write to .*again\.$"):
        unswap.train(victim, REVIEWS, tmp_path, **BRIEFLY)
    unswap.train(victim, REVIEWS, tmp_path, **BRIEFLY)
    assert record_of(tmp_path)["finished"]


def test_a_run_cut_in_its_last_save_does_not_load_and_resumes(victim, tmp_path):
    with mock.patch.object(ModelCard, "save", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        unswap.train(victim, REVIEWS, tmp_path, **BRIEFLY)
    assert not (tmp_path / "config.json").exists()
    unswap.train(victim, REVIEWS, tmp_path, **BRIEFLY)
    assert unswap.load(tmp_path).logits(["The movie was dull."]).argmax() == 0


@pytest.mark.parametrize(
    "name, old_method, stored",
    [
        (
            "freelb",
            unswap.FreeLB(steps=1, ascent=unswap.InputAscent()),
            "FreeLB(steps=1, ascent=InputAscent(alpha=0.03, sigma=0.05, radius=None))",
        ),
        (
            "swaps",
            unswap.Swaps(steps=1, masked_lm=None, disguises=0, padding=0),
            "Swaps(steps=1, share=0.15, typos=0.25, radius=0.4, strength=0.67, lexicon=None)",
        ),
    ],
    ids=["freelb", "swaps"],
)
def test_a_run_of_format_1_goes_on_as_it_began(name, old_method, stored, victim, tmp_path):
    options = {"epochs": 1, "save_steps": 2}
    old = {"method": old_method, "learning_rate": 2e-5, "hold_out": 0, **options}
    unswap.train(victim, NUMBERED, tmp_path / "whole", **old)
    with interrupted_at(4):
        unswap.train(victim, NUMBERED, tmp_path / "cut", **old)
    settings = record_of(tmp_path / "cut")["settings"]
    del settings["hold_out"], settings["language"]
    settings["method"] = stored
    record = {"format": 1, "finished": False, "settings": settings, "metrics": None}
    (tmp_path / "cut/unswap_training.json").write_text(json.dumps(record))

    with pytest.raises(unswap.InputError, match="another hold_out"):
        unswap.train(victim, NUMBERED, tmp_path / "cut", method=name, steps=1, hold_out=0.1, **options)
    with interrupted_at(4):
        unswap.train(victim, NUMBERED, tmp_path / "cut", method=name, steps=1, **options)
    unswap.train(victim, NUMBERED, tmp_path / "cut", method=name, steps=1, **options)
    weights = [load_file(tmp_path / name / "model.safetensors") for name in ("cut", "whole")]
    torch.testing.assert_close(*weights, atol=0, rtol=0)

    (tmp_path / "cut/unswap_training.json").write_text(json.dumps(record | {"finished": True, "metrics": {}}))
    with pytest.raises(unswap.InputError, match="already holds a trained model"):
        unswap.train(victim, NUMBERED, tmp_path / "cut")


@pytest.mark.parametrize(
    "words, function",
    [("train", unswap.train), ("analyze landscape", unswap.loss_landscape), ("analyze drift", unswap.feature_drift)],
)
def test_every_option_of_a_command_is_a_keyword(words, function):
    command = get_command(app)
    for word in words.split():
        command = command.commands[word]
    keywords = {*inspect.signature(function).parameters, *(field.name for field in fields(Layout))}
    assert {option.name for option in command.params} <= keywords


def test_columns_and_steps_are_keywords(victim, tmp_path):
    path = write_csv(tmp_path / "rows.csv", [("See me later", *row) for row in REVIEWS], ("text", "x", "y"))
    unswap.train(victim, path, tmp_path / "out", text_column="x", label_column=3, steps=1, epochs=1)
    assert record_of(tmp_path / "out")["settings"]["method"] == repr(replace(unswap.Swaps(), steps=1))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"keep_best": "transfer"}, "'transfer' is for a defended model"),
        ({"keep_best": "decoy"}, "'decoy' is for a defended model"),
        ({"keep_best": "nothing"}, "Unknown attack"),
        ({"language": "xx"}, "Unknown language"),
        ({"language": "xx", "method": "plain"}, "Unknown language"),
        ({"steps": 0}, "steps="),
        ({"steps": 2, "method": "plain"}, "no ascent steps"),
        ({"epochs": float("inf")}, "epochs="),
        ({"learning_rate": float("nan")}, "learning_rate="),
        ({"seed": -1}, "seed="),
        ({"hold_out": 0.9}, "hold_out="),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(unswap.InputError, match=message):
        unswap.train(TINY, NUMBERED, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_an_attack_that_cannot_run_is_refused_before_the_first_step(victim, tmp_path):
    offline = mock.PropertyMock(side_effect=unswap.InputError("Cannot load the masked language model."))
    with (
        mock.patch.object(AttackContext, "masked_lm", offline),
        mock.patch.object(Training, "backward") as backward,
        pytest.raises(unswap.InputError, match="masked language model"),
    ):
        unswap.train(victim, NUMBERED, tmp_path, keep_best="bae")
    backward.assert_not_called()


def test_the_language_decides_which_words_are_swapped(victim, tokenizer, tmp_path):
    """Here every word but one is a stop word, and that one has a single replacement."""
    words = {word for text, _ in REVIEWS for word in ENGLISH.parse(text.lower()).words}
    table = tmp_path / "table.json"
    table.write_text(json.dumps({"dull": ["great"]}))
    no_synonyms = mock.Mock(synonyms=lambda word: [], are_antonyms=lambda word, other: False)
    stop_lists = {"all": frozenset(words - {"dull"})}
    language = replace(
        ENGLISH, code="xx", stop_lists=stop_lists, lexicon_path=table, open_thesaurus=lambda: no_synonyms
    )
    seen = set()
    use = Passes.use

    def note_texts(passes, batches):
        for batch in batches:
            seen.update(tokenizer.batch_decode(batch["input_ids"], skip_special_tokens=True))
        use(passes, batches)

    rows = [row for row in REVIEWS if "great" not in row[0] and "ugly" not in row[0]]
    with mock.patch.object(Passes, "use", note_texts):
        only_swaps = unswap.Swaps(typos=0, disguises=0, padding=0)
        unswap.train(victim, rows, tmp_path / "out", method=only_swaps, language=language, epochs=1)
    clean = {tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True) for text, _ in rows}
    swapped = seen - clean
    assert swapped
    assert swapped <= {text.replace("dull", "great") for text in clean}
    assert record_of(tmp_path / "out")["settings"]["language"] == "xx"


def test_training_asks_for_no_hub_kernel(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(modeling_utils, "kernelize", lambda *args, **_: asked.append(args), raising=False)
    unswap.train(TINY, REVIEWS[:12], tmp_path, validation=REVIEWS[:12], lora=2, **BRIEFLY)
    assert not asked


def test_half_an_emoji_trains(victim, tmp_path):
    rows = [*REVIEWS[:12], ("A lovely day \ud83c", "positive")]
    figures = unswap.train(victim, rows, tmp_path, validation=rows, epochs=1, keep_best="deepwordbug")
    assert figures["recall/negative"] == 1


def test_half_an_emoji_in_a_label_trains(tmp_path):
    rows = [(text, label + "\ud83c") for text, label in REVIEWS[:12]]
    unswap.train(TINY, rows, tmp_path, **BRIEFLY)
    assert unswap.load(tmp_path).labels == ["negative\ud83c", "positive\ud83c"]


@pytest.mark.parametrize("labels", [[-1, 0, 1], ["NA", "EU", "APAC"]])
def test_a_label_that_may_mean_unlabelled_is_asked_about(labels, tmp_path):
    rows = [(text, label) for (text, _), label in zip(REVIEWS[:12], itertools.cycle(labels))]
    doubtful = labels[0]
    with pytest.raises(unswap.InputError, match=f"{doubtful} could be a class"):
        unswap.train(TINY, rows, tmp_path, **BRIEFLY)
    unswap.train(TINY, rows, tmp_path, label_map={doubtful: doubtful}, **BRIEFLY)
    assert unswap.load(tmp_path).labels == sorted(map(str, labels))


def test_the_defaults_find_a_rare_class(tmp_path):
    """One text in eight is positive. At BERT-base's learning rate, this model would miss most of those."""
    negative = [(f"{text} ({n})", label) for n in range(14) for text, label in REVIEWS if label == "negative"]
    positive = [(f"{text} ({n})", label) for n in range(2) for text, label in REVIEWS if label == "positive"]
    figures = unswap.train(TINY, negative + positive, tmp_path, method="plain", precision="fp32")
    assert figures["recall/positive"] > 0.8


def test_an_analysis_saves_its_picture_and_numbers(victim, tmp_path):
    with pytest.raises(unswap.InputError, match="out="):
        unswap.loss_landscape(victim, REVIEWS, out=tmp_path / "picture.txt")
    with files_limited_to(5000), pytest.raises(OSError, match="too large"):
        unswap.loss_landscape(victim, REVIEWS, n=2, size=2, out=tmp_path / "picture.png")
    assert not (tmp_path / "picture.png").exists()
    found = unswap.loss_landscape(victim, REVIEWS, n=2, size=2, out=tmp_path / "picture.png")
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((tmp_path / "picture.png.json").read_text())["losses"] == found.losses


def test_a_fit_that_was_cut_in_its_save_runs_again(tmp_path):
    texts = [text for text, _ in NUMBERED]
    fit = {"model": TINY, "masked_lm": TINY, "epochs": 0.2}
    with files_limited_to(10**6), pytest.raises(unswap.RunError, match=r"^Cannot write to"):
        unswap.fit_repair(texts, tmp_path, **fit)

    move = type(tmp_path).replace

    def cut_before_the_record(path, target):
        if target == tmp_path / "unswap_denoiser.json":
            raise KeyboardInterrupt
        return move(path, target)

    with mock.patch.object(type(tmp_path), "replace", cut_before_the_record), pytest.raises(KeyboardInterrupt):
        unswap.fit_repair(texts, tmp_path, **fit)
    assert (tmp_path / "head.safetensors").exists()
    assert unswap.fit_repair(texts, tmp_path, **fit)(["The movie was dull."])[0].text
    with pytest.raises(unswap.InputError, match="is not empty"):
        unswap.fit_repair(texts, tmp_path, **fit)
