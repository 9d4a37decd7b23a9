"""A new attack, constraint, defense, kind of model or language is one small class or value."""

import shutil
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import REVIEWS, TINY, keywords
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

import unswap
from unswap import loading
from unswap.core.text import Edit
from unswap.defenses import DEFENSES
from unswap.language.english.language import ENGLISH
from unswap.language.languages import LANGUAGES
from unswap.models.function import FunctionClassifier

TEXTS = ["The movie was terrbile.", "What a  CHARMING story!"]


@dataclass(frozen=True)
class Append(unswap.Attack):
    name: str = "append"
    constraints: tuple = ()

    def search(self, state):
        end = len(state.text.source)
        yield from state.attempt([state.text.edit(end, end, " Dull, dull.")])


@dataclass(frozen=True)
class MayAppend(unswap.Constraint):
    def admits_span(self, text, edit, language):
        return edit.start == len(text.source)


def test_an_edit_of_any_span_wins_only_where_the_threat_admits_it(tmp_path):
    rows = [("A great movie.", "positive")]
    assert not unswap.audit(keywords, rows, attacks=[Append()], threat="stock").wins
    threat = unswap.Threat(also=(MayAppend(),))
    result = unswap.audit(keywords, rows, attacks=[Append()], threat=threat, out=tmp_path)
    (win,) = unswap.Audit.load(tmp_path).wins
    assert (win.adversarial_text, win.edits) == ("A great movie. Dull, dull.", [Edit(14, "", " Dull, dull.")])
    assert not unswap.compare(unswap.Audit.load(tmp_path), result).is_worse


@dataclass(frozen=True)
class AlsoShouted(unswap.Defense):
    """Pools the answers on a text and on its capitals."""

    kind = "also-shouted"
    weight: float = 0.5

    def logits(self, texts, score):
        return (1 - self.weight) * score(texts) + self.weight * score([text.upper() for text in texts])


@dataclass(frozen=True)
class Replace(unswap.Defense):
    kind = "replace"
    old: str
    new: str

    def rewrite(self, texts):
        return [text.replace(self.old, self.new) for text in texts]


def test_a_text_meets_defenses_in_their_order():
    both = [Replace("fine", "nice"), Replace("nice", "great")]
    assert unswap.pipeline(unswap.defend(keywords, both))("fine")[0]["label"] == "positive"
    assert unswap.pipeline(unswap.defend(keywords, both[::-1]))("fine")[0]["label"] == "negative"


@pytest.mark.download
def test_a_defense_that_pools_answers_is_attacked_through():
    def case_blind_guard(texts):
        return [[1, 4 * ("GREAT" in text)] for text in texts]

    result = unswap.audit(case_blind_guard, [("a great movie", 1)], attacks="deepwordbug", repair=AlsoShouted())
    assert (result.bare.clean_accuracy, result.clean_accuracy, result.robust_accuracy) == (0, 1, 0)
    assert result.summary["repair"] == {"name": "also-shouted", "weight": 0.5}


def test_a_saved_model_opens_anywhere_with_every_defense(victim, tmp_path, monkeypatch):
    monkeypatch.setitem(DEFENSES, AlsoShouted.kind, AlsoShouted)
    for part in AutoModelForMaskedLM, AutoTokenizer:
        part.from_pretrained(TINY).save_pretrained(tmp_path / "lm")
    repair = unswap.AutoRepair(model=str(tmp_path / "lm"), threshold=0.05, precision="fp32")
    defended = unswap.defend(unswap.load(victim, labels=["bad", "good"]), [repair, AlsoShouted(0.3)])
    expected = defended.logits(TEXTS)
    unswap.save(defended, tmp_path / "saved")
    shutil.rmtree(tmp_path / "lm")
    moved = (tmp_path / "saved").rename(tmp_path / "moved")

    opened = unswap.load(moved)
    np.testing.assert_allclose(opened.logits(TEXTS), expected, atol=1e-5)
    assert np.abs(opened.bare.logits(TEXTS) - expected).max() > 0.1 and opened.labels == ["bad", "good"]
    with pytest.raises((OSError, ValueError)):
        AutoModelForSequenceClassification.from_pretrained(moved)
    with pytest.raises(unswap.InputError, match="already holds a model"):
        unswap.save(defended, moved)


@pytest.mark.download
def test_a_saved_folder_runs_no_code(tmp_path):
    defended = unswap.defend("conftest:keywords", unswap.AutoRepair(model=TINY, precision="fp32"))
    unswap.save(defended, tmp_path / "saved")
    with pytest.raises(unswap.InputError, match="conftest:keywords, which is run only when you name it"):
        unswap.load(tmp_path / "saved")
    np.testing.assert_array_equal(unswap.defend(keywords, tmp_path / "saved").logits(TEXTS), defended.logits(TEXTS))
    with pytest.raises(unswap.InputError, match="Replace is your own code"):
        unswap.save(unswap.defend(keywords, Replace("a", "b")), tmp_path / "own")
    unswap.save(defended, tmp_path / "own")  # a failed save does not hold the folder


@pytest.mark.download
def test_a_new_kind_of_model(monkeypatch):
    def open_scorer(model, options):
        return FunctionClassifier(model.score_texts) if hasattr(model, "score_texts") else None

    monkeypatch.setattr(loading, "KINDS", [open_scorer, *loading.KINDS])
    assert unswap.audit(SimpleNamespace(score_texts=keywords), REVIEWS, attacks="deepwordbug").robust_accuracy == 0.5


@pytest.mark.download
def test_a_language_brings_its_own_words_and_letters(monkeypatch):
    def guard(texts):
        return [[1, 2 * ("great" in text.split())] for text in texts]

    def edits(**changes):
        monkeypatch.setitem(LANGUAGES, "xx", replace(ENGLISH, code="xx", **changes))
        result = unswap.audit(guard, [("great movie", 1)], attacks="deepwordbug", language="xx")
        assert result.summary["language"] == "xx"
        return [edit.old for win in result.wins for edit in win.edits]

    assert edits() == ["great"]
    assert edits(negations=frozenset({"great"})) == edits(stop_lists={"own": frozenset({"great"})}) == []
