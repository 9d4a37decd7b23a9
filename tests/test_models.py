import re
import runpy
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch
from conftest import REVIEWS, TINY, keywords
from peft import LoraConfig, get_peft_model
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import AutoModelForSequenceClassification, pipeline

import unswap
from unswap.models.huggingface import HuggingFaceClassifier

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
    "squeezed": lambda texts: torch.tensor(keywords(texts)).squeeze(),
    "a generator": lambda texts: (row for row in keywords(texts)),
    "label and score": lambda texts: [(keywords.labels[int(p > 0.5)], max(p, 1 - p)) for p in chance(texts)],
    "labels with scores": lambda texts: [[("positive", p), ("negative", 1 - p)] for p in chance(texts)],
    "zero-shot form": lambda texts: [{"labels": ["positive", "negative"], "scores": [p, 1 - p]} for p in chance(texts)],
    "no score": lambda texts: [{"label": int(p > 0.5), "score": None} for p in chance(texts)],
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
@pytest.mark.download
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
        pytest.param(TINY, "no trained classifier", marks=pytest.mark.download),
        ("./absent", "no model folder"),
        ("absent:name", "Cannot import"),
        (3, "a int"),
        (make_pipeline(CountVectorizer(), LogisticRegression()), "not fitted"),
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


def spam_filter(estimator):
    texts = ["win a prize", "cash prize now", "lunch at noon", "see you soon", "train is late", "call me", "bring keys"]
    return estimator.fit(texts * 3, (["spam"] * 2 + ["ham"] * 5) * 3)


class OwnThreshold(LogisticRegression):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] > 0.15).astype(int)]


@pytest.mark.parametrize(
    "final",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.15),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.85, pos_label="ham"),
        FixedThresholdClassifier(LinearSVC(), threshold=-0.7),
        FixedThresholdClassifier(LinearSVC(), threshold=0.7, pos_label="ham"),
        TunedThresholdClassifierCV(LogisticRegression(), scoring="balanced_accuracy", cv=2),
        GridSearchCV(FixedThresholdClassifier(LogisticRegression()), {"threshold": [0.15]}, cv=2),
        OwnThreshold(),
    ],
)
def test_an_estimators_own_threshold_decides(final):
    fitted = spam_filter(make_pipeline(CountVectorizer(), final))
    texts = [
        "win a prize at noon",
        "cash soon",
        "prize",
        "see you at lunch",
        "nothing known",
        "now call me",
        "win late",
    ]
    answers = [answer["label"] for answer in unswap.pipeline(fitted)(texts)]
    assert answers == list(fitted.predict(texts)) and len(set(answers)) == 2
    result = unswap.audit(fitted, list(zip(texts, answers)), attacks="deepwordbug", threat="stock")
    assert result.clean_accuracy == 1 and result.wins
    assert all(fitted.predict([win.adversarial_text])[0] == win.adversarial_label != win.label for win in result.wins)


def test_a_cut_off_leaves_the_probabilities_as_they_are():
    fitted = spam_filter(
        FixedThresholdClassifier(make_pipeline(CountVectorizer(), LogisticRegression()), threshold=0.1)
    )
    (answer,) = unswap.pipeline(fitted)(["cash soon"])
    assert answer == {"label": "spam", "score": pytest.approx(fitted.predict_proba(["cash soon"])[0, 1])}
    assert answer["score"] < 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"truncation": True, "max_length": 8},
        {"max_length": 8},
        {"padding": True, "max_length": 8},
        {"add_special_tokens": False},
    ],
)
@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
def test_a_pipelines_settings_are_kept(victim, settings):
    theirs = pipeline("text-classification", victim, **settings)
    texts = ["The movie was terrible. " + "It was wonderful, charming and great. " * 3, "great"]
    for ours, expected in zip(unswap.pipeline(theirs)(texts), theirs(texts), strict=True):
        assert ours == expected | {"score": pytest.approx(expected["score"], abs=1e-5)}


@pytest.mark.parametrize("form", [lambda a, b: [a, b], lambda a, b: {"rude": a, "threat": b}])
@pytest.mark.download
def test_independent_scores_are_not_read_as_classes(form):
    def guard(texts):
        return [form(0.9 if "dull" in text else 0.02, 0.01) for text in texts]

    with pytest.raises(unswap.InputError, match="look independent"):
        unswap.audit(guard, TEXTS, attacks="deepwordbug")
    assert unswap.audit(guard, TEXTS, attacks="deepwordbug", output="logits").clean_accuracy == 1


def test_a_named_label_stands_whatever_its_score():
    model = unswap.load(lambda texts: [{"label": "spam", "score": float(t)} for t in texts], labels=["ham", "spam"])
    lead = np.diff(model.logits(["0.2", "0.4", "0.5", "0.9"]))[:, 0]
    assert 0 < lead[0] < lead[1] < lead[2] < lead[3]


def test_logits_that_happen_to_add_up_to_one_stay_logits():
    model = unswap.load(lambda texts: [[0.3, 0.7] if text == "a" else [-1.0, 2.0] for text in texts])
    assert model.logits(["a"]).tolist() == [[0.3, 0.7]]


def test_options_apply_to_a_model_that_is_loaded_already(victim):
    defended = unswap.defend(unswap.load(victim, precision="bf16"), unswap.MaskDefense(model=TINY, n=0))
    exact = unswap.load(defended, precision="fp32", labels=["bad", "good"])
    np.testing.assert_allclose(exact.fast_logits(TEXTS), defended.logits(TEXTS), atol=1e-4)
    assert (exact.describe().precision, exact.labels, exact.bare.labels) == ("fp32", ["bad", "good"], ["bad", "good"])
    assert (defended.describe().precision, defended.labels) == ("bf16", ["negative", "positive"])


def test_many_independent_scores_are_not_rounded_probabilities():
    with pytest.raises(unswap.InputError, match="look independent"):
        unswap.load(lambda texts: [[0.6123] + [0.0011] * 199 for _ in texts]).logits(TEXTS)
    rounded = unswap.load(lambda texts: [[0.6] + [0.0] * 199 for _ in texts])
    assert rounded.logits(TEXTS).argmax(1).tolist() == [0] * len(TEXTS)


@pytest.mark.parametrize("answer", [{"flagged": True, "risk": 7.5}, {"verdict": "spam", "confidence": 0.9}])
def test_the_fields_of_a_record_are_not_labels(answer):
    with pytest.raises(unswap.InputError, match="under the key 'label'"):
        unswap.load(lambda texts: [answer] * len(texts))


@pytest.mark.parametrize(
    "batched",
    [
        lambda texts: keywords(sorted(texts, key=len)),
        lambda texts: keywords(texts) + [[0, (max(map(len, texts)) - len(text)) / 5] for text in texts],
    ],
    ids=["in another order", "padded without a mask"],
)
def test_a_function_whose_batches_are_wrong_is_asked_text_by_text(batched):
    options = {"attacks": "deepwordbug", "threat": "stock", "labels": keywords.labels}
    found = unswap.audit(batched, REVIEWS, **options)
    expected = unswap.audit(keywords, REVIEWS, **options)
    assert [replace(own, seconds=0) for own in found.outcomes] == [replace(own, seconds=0) for own in expected.outcomes]


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_sound_or_random_function_keeps_its_batches(noise):
    rng = np.random.default_rng(0)
    sizes = []

    def counted(texts):
        sizes.append(len(texts))
        return keywords(texts) + rng.normal(0, noise, (len(texts), 2))

    model = unswap.load(counted, labels=keywords.labels)
    model.logits(TEXTS)
    sizes.clear()
    model.logits(TEXTS)
    assert sizes == [len(TEXTS)]


def test_an_estimator_that_answers_with_a_column():
    class Column(LogisticRegression):
        def predict(self, X):
            return super().predict(X)[:, None]

    fitted = spam_filter(make_pipeline(CountVectorizer(), Column()))
    assert [answer["label"] for answer in unswap.pipeline(fitted)(["cash prize", "call me"])] == ["spam", "ham"]


@pytest.mark.parametrize(
    ("source", "message"),
    [("def model(:", r"SyntaxError.*line 1"), ("settings = {}\nsettings['key']", r"KeyError.*faulty\.py, line 2")],
)
def test_a_module_that_fails_gets_one_line(source, message, command, reviews, tmp_path):
    (tmp_path / "faulty.py").write_text(source)
    code, _, err = command("audit", "faulty:model", reviews)
    assert code == 2 and re.search(message, " ".join(err.split())) and "Traceback" not in err


def test_only_what_opens_as_it_was_is_saved(victim, tmp_path):
    class Shifted(HuggingFaceClassifier):
        def logits(self, texts):
            return super().logits(texts) + np.array([9, 0])

    with pytest.raises(unswap.InputError, match=r"Open it with unswap\.load"):
        unswap.save(victim, tmp_path)
    unswap.save(Shifted.from_pretrained(victim), tmp_path)
    with pytest.raises(unswap.InputError, match="run only when you name it"):
        unswap.load(tmp_path)
