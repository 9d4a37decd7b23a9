"""A zero-shot model gives the scores of transformers' own pipeline."""

from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers
from conftest import REVIEWS
from families import tiny

import unswap
from unswap.core.decision import Independent, probabilities, sigmoid

OUTPUTS = ["contradiction", "neutral", "entailment"]
CANDIDATES = ["praise", "a bitter complaint", "sport"]
TEMPLATE = "The text that you have just read, all things considered, is about {}."
LIMIT = 32  # so that cutting the longer of the two would reach the hypothesis
LONG = "a long and winding story, " * 20
TEXTS = [text for text, _ in REVIEWS[:5]] + [LONG, "fine [SEP] [PAD] film", "half an emoji ?"]


def entailer(family="bert", outputs=OUTPUTS):
    names = {"id2label": dict(enumerate(outputs)), "label2id": {name: index for index, name in enumerate(outputs)}}
    return tiny(family, num_labels=len(outputs), **names, initializer_range=0.3)


@pytest.fixture
def short(tokenizer):
    short = deepcopy(tokenizer)
    short.model_max_length = LIMIT
    return short


def pipeline_of(model, tokenizer, **settings):
    return transformers.pipeline("zero-shot-classification", model=model, tokenizer=tokenizer, device="cpu", **settings)


def scores_of(pipeline, labels):
    answers = [dict(zip(answer["labels"], answer["scores"])) for answer in pipeline(TEXTS)]
    return np.array([[answer[label] for label in labels] for answer in answers])


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize(
    ("family", "outputs"), [("bert", OUTPUTS), ("bart", OUTPUTS[::-1]), ("roberta", ["ENTAILMENT", "not_entailment"])]
)
def test_it_gives_the_pipelines_scores(short, family, outputs, multi_label):
    if family != "bert":
        short.model_input_names = ["input_ids", "attention_mask"]
    settings = {"candidate_labels": CANDIDATES, "hypothesis_template": TEMPLATE, "multi_label": multi_label}
    pipeline = pipeline_of(entailer(family, outputs), short, **settings)
    model = unswap.load(pipeline, precision="fp32")

    assert model.labels == CANDIDATES
    assert isinstance(model.decision, Independent) == multi_label
    assert model.describe().precision == ("stock" if family == "bart" else "fp32")
    to_scores = sigmoid if multi_label else probabilities
    expected = scores_of(pipeline, CANDIDATES)
    assert expected.std(0).min() > 1e-3
    np.testing.assert_allclose(to_scores(model.logits(TEXTS)), expected, atol=1e-5)
    np.testing.assert_allclose(to_scores(model.fast_logits(TEXTS)), expected, atol=1e-4)


def test_a_lone_candidate_makes_two_classes(short):
    pipeline = pipeline_of(entailer(), short, candidate_labels=["spam"])
    model = unswap.load(pipeline)
    assert model.labels == ["not spam", "spam"]
    np.testing.assert_allclose(probabilities(model.logits(TEXTS))[:, 1:], scores_of(pipeline, ["spam"]), atol=1e-5)


def test_a_pipeline_without_candidates_takes_the_labels(short):
    pipeline = pipeline_of(entailer(), short)
    with pytest.raises(unswap.InputError, match="--labels"):
        unswap.load(pipeline)
    expected = unswap.load(unswap.ZeroShot(pipeline.model, CANDIDATES, tokenizer=short)).logits(TEXTS)
    np.testing.assert_array_equal(unswap.load(pipeline, labels=CANDIDATES).logits(TEXTS), expected)


def test_it_knows_how_much_of_a_text_it_reads(short):
    model = unswap.load(unswap.ZeroShot(entailer(), CANDIDATES, tokenizer=short, hypothesis_template=TEMPLATE))
    _, end = model.visible_span(LONG)
    whole, seen, less = model.logits([LONG, LONG[:end], LONG[:end].rpartition(" ")[0]])
    assert model.truncates(LONG)
    np.testing.assert_allclose(seen, whole, atol=1e-6)
    assert not np.allclose(less, whole, atol=1e-6)
    assert not model.truncates("A fine film.")
    assert model.visible_span("A fine film.") == (0, 12)
    assert model.logits(["", "\ud83d"]).shape == (2, 3)


def test_the_revision_follows_all_that_decides(short):
    network = entailer()

    def revision(labels=CANDIDATES, **settings):
        return unswap.load(unswap.ZeroShot(network, labels, tokenizer=short, **settings)).describe().revision

    found = [revision(), revision(CANDIDATES[:2]), revision(hypothesis_template=TEMPLATE), revision(multi_label=True)]
    found.append(revision(max_length=20))
    assert revision() == found[0]
    with torch.no_grad():
        network.classifier.bias += 1
    assert len({*found, revision()} - {None}) == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": "a,b"}, "is a list"),
        ({"labels": ["a", "a"]}, "twice"),
        ({"labels": {"a": ["x", "y"], "b": "z"}}, "one wording"),
        ({"hypothesis_template": "It is spam."}, "needs one {}"),
        ({"hypothesis_template": "It is {label}."}, "needs one {}"),
        ({"max_length": 8}, "leaves a text none"),
        ({"model": 3}, "a transformers model"),
    ],
)
def test_a_wrong_setting_is_named(short, settings, message):
    with pytest.raises(unswap.InputError, match=message):
        unswap.load(unswap.ZeroShot(**{"model": entailer(), "labels": CANDIDATES, "tokenizer": short} | settings))


def test_it_needs_an_entailment_model_and_single_texts(short):
    with pytest.raises(unswap.InputError, match="no output named entailment"):
        unswap.load(unswap.ZeroShot(tiny("bert"), CANDIDATES, tokenizer=short))
    with pytest.raises(unswap.InputError, match="not a pair"):
        unswap.load(unswap.ZeroShot(entailer(), CANDIDATES, tokenizer=short)).logits([("a", "b")])


def test_the_command_audits_a_model_file_and_reuses_the_run(tokenizer, command, reviews, tmp_path):
    folder = tmp_path / "guard"
    entailer().save_pretrained(folder / "nli")
    tokenizer.save_pretrained(folder / "nli")
    (folder / "guard.toml").write_text(
        'kind = "zero-shot"\nmodel = "nli"\n[labels]\nnegative = "a complaint"\npositive = "praise"\n'
    )
    arguments = ["audit", "guard/guard.toml", reviews, "--attack", "deepwordbug", "--threat", "stock", "-n", 6]
    code, _, _ = command(*arguments, "--out", "run")
    assert code == 0
    assert unswap.Audit.load(tmp_path / "run").summary["model"] == "guard/guard.toml"
    assert "as the model is the same" in command(*arguments, "--out", "run")[2]
