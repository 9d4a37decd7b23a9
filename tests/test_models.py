import runpy
import shlex
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch
from conftest import REVIEWS, TINY, keywords
from peft import LoraConfig, get_peft_model
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import AutoModelForSequenceClassification, pipeline

import unswap

TEXTS = [text for text, _ in REVIEWS]


def chance(texts):
    return 1 / (1 + np.exp(keywords(texts) @ [1, -1]))


FUNCTIONS = {
    "logits": lambda texts: torch.tensor(keywords(texts)),
    "probabilities": lambda texts: [[1 - p, p] for p in chance(texts)],
    "one probability": chance,
    "booleans": lambda texts: chance(texts) > 0.5,
    "names": lambda texts: ["POSITIVE" if p > 0.5 else "NEGATIVE" for p in chance(texts)],
    "mappings": lambda texts: [{"positive": p, "negative": 1 - p} for p in chance(texts)],
    "pipeline form": lambda texts: [
        {"label": keywords.labels[int(p > 0.5)], "score": max(p, 1 - p)} for p in chance(texts)
    ],
}


def figures(model, rows=REVIEWS):
    result = unswap.audit(model, rows, attacks="deepwordbug", threat="stock")
    return result.clean_accuracy, result.robust_accuracy


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    assert figures(FUNCTIONS[name], [(text, int(label == "positive")) for text, label in REVIEWS]) == (1, 0.5)


@pytest.mark.parametrize("estimator", [LogisticRegression, LinearSVC])
def test_scikit_learn(estimator):
    # Unbalanced, or an unknown word would leave it at an exact tie.
    fitted = make_pipeline(CountVectorizer(), estimator()).fit(*zip(*REVIEWS[:-3]))
    model = unswap.load(fitted)
    assert [model.labels[index] for index in model.logits(TEXTS).argmax(1)] == list(fitted.predict(TEXTS))
    wins = unswap.audit(fitted, REVIEWS, attacks="textfooler", threat="stock").wins
    assert wins and all(fitted.predict([win.adversarial_text])[0] != win.label for win in wins)


def test_pipelines_and_single_logits(victim, tokenizer):
    expected = unswap.load(victim).logits(TEXTS)
    np.testing.assert_array_equal(unswap.load(pipeline("text-classification", victim)).logits(TEXTS), expected)
    network = AutoModelForSequenceClassification.from_pretrained(victim)
    head, network.classifier = network.classifier, torch.nn.Linear(128, 1)
    network.classifier.load_state_dict({name: value.diff(dim=0) for name, value in head.state_dict().items()})
    network.config.id2label = {0: "positive"}
    single = unswap.load(network, tokenizer)
    assert single.labels == ["not positive", "positive"]
    np.testing.assert_allclose(np.diff(single.logits(TEXTS)), np.diff(expected), atol=1e-5)
    assert unswap.audit(single, TEXTS[:12], attacks="guided", threat="stock", encoder=TINY).wins


def test_a_peft_adapter(tmp_path, tokenizer):
    base = AutoModelForSequenceClassification.from_pretrained(TINY, num_labels=3)
    adapted = get_peft_model(base, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path)
    expected = adapted(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.detach()
    model = unswap.load(tmp_path, labels=["a", "b", "c"])
    np.testing.assert_allclose(model.logits(TEXTS), expected, atol=1e-4)
    assert model.runner.precision != "stock" and model.labels == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TINY, "no trained classifier"),
        ("./absent", "no model folder"),
        ("absent:name", "Cannot import"),
        (3, "a int"),
        (len, "one answer for each"),
    ],
)
def test_what_is_not_a_classifier_is_refused(model, message):
    with pytest.raises(unswap.InputError, match=message):
        unswap.load(model)


@pytest.mark.parametrize("options", [{}, {"top_k": None}, {"top_k": 1}, {"function_to_apply": "none"}])
@pytest.mark.parametrize("inputs", [TEXTS[0], TEXTS[5:8], {"text": "a", "text_pair": "great"}])
def test_our_pipeline_answers_as_transformers_does(victim, inputs, options):
    def rounded(value):
        return (
            list(map(rounded, value))
            if isinstance(value, list)
            else value | {"score": pytest.approx(value["score"], abs=1e-4)}
        )

    defended = unswap.defend(victim, unswap.MaskDefense(model=TINY, n=0))
    assert unswap.pipeline(defended)(inputs, **options) == rounded(
        pipeline("text-classification", victim)(inputs, **options)
    )


def test_a_defended_victim_for_textattack(victim, monkeypatch):
    wrappers = ModuleType("textattack.models.wrappers")
    wrappers.ModelWrapper = object
    monkeypatch.setitem(sys.modules, wrappers.__name__, wrappers)
    command = [sys.executable, "-m", "unswap", "victim", victim, "--repair", "mask-defense", "--masked-lm", TINY]
    monkeypatch.setenv("UNSWAP_VICTIM", shlex.join(command))
    wrapped = runpy.run_path(Path(__file__).parents[1] / "examples/textattack_victim.py")["model"]
    defended = unswap.defend(victim, unswap.MaskDefense(model=TINY))
    for texts in TEXTS[:3], [("a pair", "of dull\ncafés")]:
        np.testing.assert_allclose(wrapped(texts), defended.logits(texts), atol=1e-5)
    wrapped.model.communicate(b"{oops\n")
    assert wrapped.model.returncode == 2
