"""Multi-label models of each kind, and cut-offs, through loading, defenses, pipelines and saving."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import TINY, keywords
from families import tiny
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import pipeline

import unswap
from unswap.core.decision import Argmax, Cutoff, Independent, sigmoid
from unswap.models.huggingface import HuggingFaceClassifier

LABELS = ["toxic", "insult", "threat"]
TEXTS = ["you rude fool", "thanks a lot", "a rude reply", "watch out fool"]
SCORES = dict(zip(TEXTS, [[0.9, 0.7, 0.02], [0.01, 0.02, 0.03], [0.6, 0.1, 0.01], [0.3, 0.8, 0.9]]))
FLAGS = (np.array(list(SCORES.values())) > 0.5).tolist()


def rows(texts):
    return [SCORES.get(text, [0.01, 0.01, 0.01]) for text in texts]


def moderation(texts):
    return [dict(zip(LABELS, row)) for row in rows(texts)]


def flags_of(model, texts=TEXTS, labels=LABELS):
    standings = model.decision.standings(model.logits(texts))
    return (standings[:, [model.labels.index(label) for label in labels]] > 0).tolist()


def no_repair():
    return unswap.MaskDefense(model=TINY, n=0)


class Unchanged(unswap.Defense):
    kind = "unchanged"

    def describe(self):
        return {"name": self.kind}


@pytest.fixture
def checkpoint(tmp_path, tokenizer):
    model = tiny("bert", num_labels=3, problem_type="multi_label_classification")
    model.config.id2label = dict(enumerate(LABELS))
    for part in model, tokenizer:
        part.save_pretrained(tmp_path / "checkpoint")
    return str(tmp_path / "checkpoint")


BY_NAME = {
    "mappings": moderation,
    "a list for each label": lambda texts: dict(zip(LABELS, np.float32(rows(texts)).T)),
    "pipeline form": lambda texts: [[{"label": k, "score": v} for k, v in own.items()] for own in moderation(texts)],
    "flags": lambda texts: [{label: score > 0.5 for label, score in own.items()} for own in moderation(texts)],
}
DECLARED = {
    "rows": rows,
    "rows of flags": lambda texts: (np.array(rows(texts)) > 0.5).astype(int),
    "names": lambda texts: [[label for label, score in own.items() if score > 0.5] for own in moderation(texts)],
    "only those above": lambda texts: [{k: v for k, v in own.items() if v > 0.5} for own in moderation(texts)],
}


@pytest.mark.parametrize("labels", [None, LABELS])
@pytest.mark.parametrize("form", BY_NAME)
def test_a_moderation_models_answers_are_independent(form, labels):
    model = unswap.load(BY_NAME[form], labels=labels, hints=[*LABELS, "clean"])
    assert (model.decision, sorted(model.labels)) == (Independent(), sorted(LABELS))
    assert flags_of(unswap.defend(model, Unchanged())) == FLAGS


@pytest.mark.parametrize("form", DECLARED)
def test_a_function_may_declare_independent_scores(form):
    assert flags_of(unswap.load(DECLARED[form], labels=LABELS, output="independent")) == FLAGS


def test_lists_of_names_need_their_output_named():
    with pytest.raises(unswap.InputError, match="names several labels"):
        unswap.load(DECLARED["names"], sample=TEXTS)
    assert flags_of(unswap.load(DECLARED["names"], sample=TEXTS, output="independent")) == FLAGS


def test_the_logits_are_log_odds():
    def own(texts):
        return rows(texts)

    own.output = "independent"
    model = unswap.load(own)
    assert model.labels == ["0", "1", "2"]
    np.testing.assert_allclose(sigmoid(model.logits(TEXTS)), rows(TEXTS))


def test_one_score_may_be_all_that_a_guard_gives():
    model = unswap.load(lambda texts: [{"toxicity": row[0]} for row in rows(texts)])
    assert flags_of(model, labels=["toxicity"]) == [row[:1] for row in FLAGS]


def test_scores_that_add_up_by_chance_stay_independent():
    def guard(texts):
        return [{"toxic": 0.97, "insult": 0.03} if "rude" in text else {"toxic": 0.01, "insult": 0} for text in texts]

    assert unswap.load(guard, sample=["rude"] * 8).decision == Independent()


@pytest.mark.parametrize("labels", [["spam", "phishing"], ["other", "toxic"]])
def test_a_choice_among_a_guards_labels_stays_one(labels):
    for function in keywords, lambda texts: [[0.25, 0.75]] * len(texts):
        assert unswap.load(function, labels=labels).decision == Argmax()


@pytest.mark.parametrize("labels", [["ham", "spam"], ["sport", "money"]])
def test_other_scores_that_do_not_add_up_get_a_question(labels):
    with pytest.raises(unswap.InputError, match=r"--output independent.*--output logits"):
        unswap.load(lambda texts: [dict(zip(labels, [0.3, 0.4]))] * len(texts)).logits(TEXTS)


@pytest.mark.parametrize(("answer", "message"), [([2.0, -1.0], "their sigmoid"), ([0.1] * 3, "has 2 labels")])
def test_answers_that_are_no_independent_scores_are_refused(answer, message):
    with pytest.raises(unswap.InputError, match=message):
        unswap.load(lambda texts: [answer] * len(texts), labels="ab", output="independent").logits(TEXTS)


def test_the_decision_of_an_open_function_cannot_change():
    with pytest.raises(unswap.InputError, match="where it is first loaded"):
        unswap.load(unswap.defend(rows, Unchanged()), output="independent")


@pytest.mark.parametrize(
    ("final", "as_targets"),
    [
        (OneVsRestClassifier(LogisticRegression()), np.array),
        (OneVsRestClassifier(LinearSVC()), csr_array),
        (MultiOutputClassifier(LogisticRegression()), np.array),
        (MultiOutputClassifier(LinearSVC()), np.array),
        (MultiOutputClassifier(FixedThresholdClassifier(LogisticRegression(), threshold=0.1)), np.array),
        (ClassifierChain(LogisticRegression()), np.array),
        (RandomForestClassifier(5, random_state=0), np.array),
        (RidgeClassifier(), np.array),
    ],
)
def test_an_estimators_predict_gives_the_flags(final, as_targets):
    fitted = make_pipeline(CountVectorizer(), final).fit(TEXTS * 3, as_targets(np.array(FLAGS * 3, int)))
    model = unswap.load(fitted, labels=LABELS)
    texts = [*TEXTS, "rude", "fool", "nothing known"]
    assert model.decision == Independent()
    assert flags_of(model, texts) == csr_array(fitted.predict(texts)).toarray().astype(bool).tolist()


def test_an_estimators_probabilities_are_kept():
    fitted = make_pipeline(CountVectorizer(), OneVsRestClassifier(LogisticRegression())).fit(TEXTS, np.array(FLAGS))
    np.testing.assert_allclose(sigmoid(unswap.load(fitted).logits(TEXTS)), fitted.predict_proba(TEXTS))


def test_an_estimator_with_several_classes_for_each_output_is_refused():
    fitted = make_pipeline(CountVectorizer(), RandomForestClassifier(2)).fit(TEXTS, [[0, 1], [1, 2], [2, 0], [0, 0]])
    with pytest.raises(unswap.InputError, match="not each with 0 or 1"):
        unswap.load(fitted)


@pytest.mark.parametrize(
    "settings", [{}, {"function_to_apply": "softmax"}, {"add_special_tokens": False}, {"function_to_apply": "sigmoid"}]
)
def test_a_checkpoint_answers_as_in_transformers(checkpoint, settings):
    theirs = pipeline("text-classification", checkpoint, **settings)
    ours = unswap.pipeline(theirs if settings else checkpoint)
    assert (ours.classifier.decision == Argmax()) == ("softmax" in settings.values())
    for found, expected in zip(ours(TEXTS, top_k=None), theirs(TEXTS, top_k=None), strict=True):
        assert found == [entry | {"score": pytest.approx(entry["score"], abs=1e-5)} for entry in expected]


def test_a_pipeline_of_sigmoids_is_multi_label_when_it_is_saved_too(victim, tmp_path):
    model = unswap.load(pipeline("text-classification", victim, function_to_apply="sigmoid"), labels=["a", "b"])
    unswap.save(model, tmp_path)
    assert model.decision == unswap.load(tmp_path).decision == Independent()
    assert model.describe().revision != unswap.load(victim).describe().revision


def test_one_logit_stays_two_classes(tokenizer):
    model = HuggingFaceClassifier(tiny("bert", num_labels=1, problem_type="multi_label_classification"), tokenizer)
    assert (model.decision, model.labels) == (Argmax(), ["0", "1"])


def test_cut_offs_show_in_the_answers():
    model = unswap.defend(unswap.load(moderation, cutoff={"toxic": 0.95}), Unchanged())
    assert unswap.pipeline(model)(TEXTS[0], top_k=None) == [
        {"label": "insult", "score": pytest.approx(0.7), "flagged": True},
        {"label": "toxic", "score": pytest.approx(0.9), "flagged": False},
        {"label": "threat", "score": pytest.approx(0.02), "flagged": False},
    ]
    assert unswap.pipeline(moderation)(TEXTS[0]) == [{"label": "toxic", "score": pytest.approx(0.9)}]


def test_cut_offs_go_behind_a_defense_and_outlast_new_options():
    defended = unswap.defend(unswap.load(moderation, labels=LABELS, cutoff=0.75), Unchanged())
    model = unswap.load(defended, cutoff={"insult": 0.05}, precision="fp32")
    renamed = unswap.load(model, labels=list("abc"))
    assert model.decision == renamed.decision == renamed.bare.decision == Independent((0.75, 0.05, 0.75))
    assert renamed.describe().cutoffs == {"a": 0.75, "b": 0.05, "c": 0.75}
    assert renamed.describe().repair == {"name": "unchanged"}
    assert flags_of(renamed, TEXTS[2:3], "abc") == [[False, True, False]]
    assert defended.decision == Independent((0.75, 0.75, 0.75))


def test_a_saved_model_keeps_its_cut_offs(checkpoint, victim, tmp_path):
    cases = {
        "several": (checkpoint, {"insult": 0.2}, Independent((0.5, 0.2, 0.5))),
        "one": (victim, {"positive": 0.9}, Cutoff((1,), 0.9)),
    }
    for name, (source, cutoff, decision) in cases.items():
        model = unswap.defend(unswap.load(source, cutoff=cutoff), no_repair())
        unswap.save(model, tmp_path / name)
        opened = unswap.load(tmp_path / name)
        assert opened.decision == opened.bare.decision == decision
        assert unswap.pipeline(opened)(TEXTS, top_k=None) == unswap.pipeline(model)(TEXTS, top_k=None)
    assert unswap.load(tmp_path / "several", cutoff={"toxic": 0.7}).decision == Independent((0.7, 0.2, 0.5))


LENIENT = unswap.load(lambda texts: [0.7] * len(texts), labels=["ham", "spam"], cutoff=0.9)


def test_a_victim_gives_sigmoids_or_logits_that_decide(command, monkeypatch):
    def scores(name):
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(json.dumps(TEXTS).encode())))
        return np.array(json.loads(command("victim", f"test_multi_label:{name}")[1]))

    np.testing.assert_allclose(scores("moderation"), np.array(rows(TEXTS))[:, np.argsort(LABELS)])
    assert scores("LENIENT").argmax(1).tolist() == [0] * len(TEXTS)


@pytest.mark.parametrize("analysis", ["loss_landscape", "feature_drift"])
def test_the_analyses_refuse_several_labels(analysis, checkpoint):
    with pytest.raises(unswap.InputError, match="multi-label model"):
        getattr(unswap, analysis)(checkpoint, list(zip(TEXTS, LABELS)))
