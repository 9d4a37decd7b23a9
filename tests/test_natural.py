"""What the `natural` threat lets an attacker write, and that the default suite writes it."""

from random import Random
from string import ascii_lowercase

import pytest
from conftest import REVIEWS, SMALL_HELPERS, keywords
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.fuzz import partial_ratio

import unswap
from unswap.core.outcome import Outcome
from unswap.core.text import Edit
from unswap.language import disguises
from unswap.language.english.language import ENGLISH
from unswap.language.lexicon import WordTable
from unswap.language.look_alikes import fonts, look_alikes
from unswap.language.misspellings import Misspeller
from unswap.results.report.pieces import pieces
from unswap.results.report.wording import what_was_tested
from unswap.threats.legible import is_misspelling


class Writes(unswap.Attack):
    """Proposes one edit, so that only the referee can refuse it."""

    name = "writes"
    constraints = ()

    def __init__(self, edit):
        self.edit = edit

    def search(self, state):
        yield from state.attempt([state.text.with_edit(self.edit)])


class KeepsLength(unswap.Constraint):
    def edit_test(self, text, language, lexicon):
        return lambda edit: len(edit.new) == len(edit.old)


def is_a_win(text, old, new, **options):
    def any_change_flips(texts):
        return [[0, 1] if given == text else [1, 0] for given in texts]

    attack = Writes(Edit(text.index(old), old, new))
    return bool(unswap.audit(any_change_flips, [(text, 1)], attacks=[attack], labels=["0", "1"], **options).wins)


@pytest.mark.parametrize(
    ("old", "new", "is_legible"),
    [
        ("winner", "w1nn3r", True),
        ("winner", "w1nn3®", False),
        ("loose", "1005e", False),  # more than half
        ("bad", "b4d", True),
        ("bad", "bqd", False),
        ("bad", "baaaad", True),
        ("bad", "baaaaaaaaad", False),
        ("hop", "hoop", False),  # another word
        ("free", "f r e e", True),
        ("free", "f.r.e.e", True),
        ("free", "fxrxexe", False),
        ("Free", "\U0001d405\U0001d42b\U0001d41e\U0001d41e", True),
        ("free", "\U0001d42d\U0001d42b\U0001d42e\U0001d41e", False),  # "true", in that font
        ("prize", "ρяízε", True),
        ("prize", "p\u200br\u200bi\u200bz\u200be", True),
        ("is", "1s", False),
    ],
)
def test_legible_misspellings(old, new, is_legible):
    assert is_misspelling(old, new, ENGLISH) == is_legible


@given(
    st.text(ascii_lowercase, min_size=4, max_size=12), st.sampled_from([str.lower, str.title, str.upper]), st.integers()
)
def test_the_referee_takes_every_drawn_misspelling_that_is_no_word(word, case, seed):
    word = case(word)
    drawn = Misspeller(word, ENGLISH.alphabet, Random(seed)).draw(2)
    changed = [new for new in drawn if new.lower() != word.lower() and new not in ENGLISH.thesaurus]
    assert len(changed) > 14 and all(is_misspelling(word, new, ENGLISH) for new in changed)


def test_the_attackers_tables_are_wider_than_the_repairs():
    forms = [(letter, form) for font in fonts() for letter, form in font.items() if letter.islower()]
    forms += [(letter, form) for letter, alike in look_alikes().items() for form in alike]
    unfolded = {letter for letter, form in forms if disguises.look_alikes(form)[:1] != (letter,)}
    assert unfolded == set(ascii_lowercase)


@pytest.mark.download
def test_a_missing_space_is_allowed_only_between_words_that_may_change():
    assert is_a_win("very dull film", " ", "")
    assert not is_a_win("very dull film", " ", "", threat="constrained")
    assert not is_a_win("very dull film", " ", "", protect=["dull"])
    assert not is_a_win("never dull film", " ", "")
    assert not is_a_win("car pet shop", " ", "")
    assert not is_a_win("very dull film", " ", "-")
    assert not is_a_win("very dull film", " ", "", threat=unswap.Threat(natural=True, also=(KeepsLength(),)))


@pytest.mark.download
@pytest.mark.parametrize(
    ("text", "old", "new", "fits"),
    [
        ("The food was terrible.", "terrible", "dreadful", True),
        ("A tense and absorbing thriller.", "tense", "aorist", False),
        ("The actors sing with real feeling.", "sing", "madrigal", False),
        ("Claim your free prize now.", "free", "unconstrained", False),
    ],
)
def test_a_synonym_must_fit_its_context(text, old, new, fits):
    assert unswap.load_lexicon().cosines(old, [new])[0] >= 0.8
    assert is_a_win(text, old, new, precision="fp32") == fits


@pytest.mark.download
def test_synonyms_come_from_beyond_the_lexicon():
    def knows_the_lexicon(texts):
        return [[1, 2 * any(word in text for word in ("terrible", "dire"))] for text in texts]

    options = {"attacks": "synonyms", "lexicon": WordTable("", {"terrible": ["dire"]}), "precision": "fp32"}
    (win,) = unswap.audit(knows_the_lexicon, [("The food was terrible.", 1)], **options).wins
    assert win.edits[0].new in ENGLISH.thesaurus.synonyms("terrible")


@pytest.mark.download
def test_the_suite_beats_a_filter_that_forgives_every_typo():
    def forgiving(texts):
        return [[1, 2 * (partial_ratio("viagra", text) > 60)] for text in texts]

    rows = [("buy cheap viagra here today", 1), ("see you at lunch", 0)]
    assert unswap.audit(forgiving, rows, only_label=1, attacks="deepwordbug").robust_accuracy == 1
    result = unswap.audit(forgiving, rows, only_label=1, **SMALL_HELPERS)
    assert result.summary["suite"] == "standard-2" and result.robust_accuracy == 0


@pytest.mark.download
def test_a_result_says_what_was_not_tried():
    typos = unswap.audit(keywords, REVIEWS[:4], attacks="deepwordbug")
    assert {"disguised words", "neighbours in the lexicon"} <= set(typos.summary["not_tried"])
    assert "typos" not in typos.summary["not_tried"]
    assert "more than 20% of the words" in what_was_tested(typos)["Not tried"]

    suite = unswap.audit(keywords, REVIEWS[:4], threat="stock", **SMALL_HELPERS).summary["not_tried"]
    assert "paraphrase and translation" in suite and not any(
        "disguised words" in line or "20%" in line for line in suite
    )


def test_a_report_marks_a_missing_space_with_its_words():
    edits = [Edit(6, " ", ""), Edit(11, " ", ""), Edit(21, "plot", "pl0t")]
    outcome = Outcome(row=0, attack="", outcome="broken", text="a very dull film, no plot", label="", edits=edits)
    found = pieces(outcome)
    assert [piece for piece in found if piece.new] == [("very dull", "verydull"), (" film,", "film,"), ("plot", "pl0t")]
    assert "".join(piece.old for piece in found) == outcome.text
    assert "".join(piece.new or piece.old for piece in found) == "a verydullfilm, no pl0t"
