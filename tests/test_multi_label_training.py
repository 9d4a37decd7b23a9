"""Training with binary cross-entropy, for rows that may have several labels."""

import copy
import csv
import itertools
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import TINY
from test_training import STRONG, TOKENIZER, adjusted, collate, every_method, examples, tiny
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits
from torch.testing import assert_close
from transformers import TrainingArguments, pipeline

import unswap
from unswap.core.decision import Independent
from unswap.training.job.rows import Row
from unswap.training.job.scores import assess

LABELS = ["dull", "loud"]
FRAMES = ["The film was {} and {}.", "A {} story, with {} music.", "It felt {}, and sounded {}."]
ROWS = [
    (frame.format(pace, sound), int(pace in ("dull", "boring")), int(sound in ("loud", "noisy")))
    for frame, pace, sound in itertools.product(
        FRAMES, ["dull", "boring", "great", "clever"], ["loud", "noisy", "quiet", "soft"]
    )
]
COLUMNS = dict(zip(["text", *LABELS], zip(*ROWS)))
QUICKLY = {"epochs": 10, "batch_size": 8, "learning_rate": 2e-3, "precision": "fp32"}


def multi_label_rows():
    return [row | {"labels": [1.0 - row["labels"], float(row["labels"])]} for row in examples(16)]


@pytest.fixture(scope="module")
def learnt():
    """It beats guessing, or `swaps` would skip its attacked passes."""
    model = tiny().double().eval()
    model.config.problem_type = "multi_label_classification"
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    while (loss := model(**collate(multi_label_rows())).loss) > 0.45:
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return model


def gradients(model, method, *batches):
    model = copy.deepcopy(model)
    torch.manual_seed(0)
    unswap.Training(model, method, tokenizer=TOKENIZER).backward(*batches)
    return [weight.grad for weight in model.parameters()]


@every_method
def test_each_method_is_binary_cross_entropy_and_its_own_attack(name, learnt):
    batch = collate(multi_label_rows())
    loss = binary_cross_entropy_with_logits(learnt(**batch).logits, batch["labels"].double())
    expected = list(torch.autograd.grad(loss, list(learnt.parameters())))
    none = {"eta": 0, "bottleneck": 0, "anchoring": 0, "share": 0, "radius": 0, "padding": 0, "disguises": 0}
    idle = adjusted(STRONG[name], ascent=unswap.InputAscent(alpha=0, sigma=0), **none)
    assert_close(gradients(learnt, idle, batch), expected, atol=1e-6, rtol=0)
    if name not in ("plain", "warming"):  # the warm-up's first step has no ascent
        assert not torch.allclose(gradients(learnt, STRONG[name], batch)[-1], expected[-1], atol=1e-5)


def test_swaps_accumulates_as_one_large_batch(learnt):
    rows = multi_label_rows()
    whole = gradients(learnt, unswap.Swaps(), collate(rows))
    assert_close(gradients(learnt, unswap.Swaps(), collate(rows[:5]), collate(rows[5:])), whole, atol=1e-6, rtol=0)


def test_the_warm_up_compares_with_each_labels_share(learnt):
    batch = collate(multi_label_rows()[:3])
    training = unswap.Training(copy.deepcopy(learnt), replace(STRONG["warming"], steps=1))
    loss = training.backward(batch)
    guessing = binary_cross_entropy(torch.tensor([[3 / 5, 2 / 5]] * 3), batch["labels"])
    expected = 0.9 * np.log(2) + 0.1 * torch.stack([loss, guessing]).double()
    assert_close(training.state["warm_up.losses"], expected, atol=1e-6, rtol=0)


def test_swaps_spares_most_rows_without_a_label(learnt):
    model = copy.deepcopy(learnt)
    batch = collate(multi_label_rows())
    batch["labels"][:, 0] = 0
    training = unswap.Training(model, unswap.Swaps(padding=0, disguises=0), tokenizer=TOKENIZER)
    training.state["label_counts"][0] = 1e6
    seen = []
    model.register_forward_pre_hook(lambda _, __, inputs: seen.append(inputs["input_ids"]), with_kwargs=True)
    training.backward(batch)
    changed = torch.tensor([not torch.equal(a[a > 0], b[b > 0]) for a, b in zip(seen[0], seen[-1])])
    assert set(batch["labels"][changed, 1].tolist()) == {1}


def test_the_trainer_takes_rows_of_labels_once_the_model_is_told(learnt, tmp_path):
    def train(model):
        args = TrainingArguments(tmp_path, use_cpu=True, disable_tqdm=True, max_steps=2, save_strategy="no")
        unswap.RobustTrainer(
            model=model, args=args, train_dataset=multi_label_rows(), processing_class=TOKENIZER
        ).train()

    model = copy.deepcopy(learnt).float()
    before = model.classifier.weight.clone()
    train(model)
    assert not torch.equal(before, model.classifier.weight)
    model.config.problem_type = None
    with pytest.raises(unswap.InputError, match="problem_type='multi_label_classification'"):
        train(model)


@pytest.mark.download
def test_a_base_model_learns_each_column_and_trains_on_from_lists(command, tmp_path):
    with (tmp_path / "rows.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([COLUMNS, *ROWS])
    options = [f"--{name.replace('_', '-')}={value}" for name, value in QUICKLY.items()]
    code, out, _ = command("train", TINY, "rows.csv", "--validation", "rows.csv", "--out", "first", *options)
    assert code == 0 and "Label" in out
    assert json.loads((tmp_path / "first/config.json").read_text())["problem_type"] == "multi_label_classification"
    answers = pipeline("text-classification", "first", top_k=None)([ROWS[0][0], ROWS[-1][0]])
    assert [{entry["label"] for entry in own if entry["score"] > 0.5} for own in answers] == [set(LABELS), set()]

    lists = [(text, ["Loud"] * loud + ["dull"] * dull) for text, dull, loud in ROWS]
    figures = unswap.train("first", lists, "second", method="plain", epochs=1, lora=2, validation=COLUMNS)
    assert min(figures[f"{figure}/{label}"] for figure in ("recall", "precision") for label in LABELS) > 0.9
    second = unswap.load("second")
    assert (second.labels, second.decision) == (LABELS, Independent())


def test_what_needs_one_class_is_refused_before_a_step(victim, tmp_path):
    with pytest.raises(unswap.InputError, match=r"needs one class for each text.*--label-column"):
        unswap.train(victim, COLUMNS, tmp_path / "a")
    with pytest.raises(unswap.InputError, match="--keep-best needs one class"):
        unswap.train(TINY, COLUMNS, tmp_path / "b", keep_best="deepwordbug", hold_out=0.2)


def assessed(answer):
    """`answer` gets a row's number. Every second row has the first label, and every tenth the other."""
    rows = [Row(str(number), (float(number % 2 == 0), float(number % 10 == 0))) for number in range(100)]
    model = SimpleNamespace(
        labels=LABELS,
        decision=Independent(),
        logits=lambda texts: np.array([answer(int(text)) for text in texts]) - 0.5,
    )
    return assess(model, [Row("seen", (0.0, 0.0))], rows, None)


def test_each_label_is_scored():
    result = assessed(lambda number: [number % 4 == 0, number % 5 == 0])
    expected = {"recall/dull": 0.5, "precision/dull": 1, "recall/loud": 1, "precision/loud": 0.5}
    assert (result.metrics, result.failure) == ({"accuracy": 0.65} | expected, None)


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (lambda number: [0, 0], "answers no label for all 100"),
        (lambda number: [1, 1], "answers 'dull' and 'loud' for all 100"),
        (lambda number: [number % 3 == 0, number % 7 == 0], "no better than ignoring the text"),
    ],
)
def test_a_model_that_ignores_the_text_has_not_learnt(answer, failure):
    assert failure in assessed(answer).failure


def test_a_missed_label_is_named():
    result = assessed(lambda number: [number % 2 == 0, 0])
    assert result.failure is None and "misses every text of 'loud'" in result.report[-1]
