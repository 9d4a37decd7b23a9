import itertools
import re
from dataclasses import replace
from math import ceil

import numpy as np
import pytest
from conftest import REVIEWS, SMALL_HELPERS, TINY, keywords
from rapidfuzz.distance import OSA
from transformers import pipeline

import unswap
from unswap.attacks import ATTACKS
from unswap.attacks.bert_attack import likeliest_combinations
from unswap.core.text import Edit, Text
from unswap.language.english.language import ENGLISH
from unswap.language.lexicon import WordTable
from unswap.models.masked_lm import Guess
from unswap.models.similarity import sentence_encoder
from unswap.search.attack import Needs
from unswap.threats.constraints import Similarity
from unswap.threats.legible import is_misspelling
from unswap.threats.natural import Natural, name_positions
from unswap.threats.threat import THREATS

DIRECT = [name for name, attack in ATTACKS.items() if not attack.needs & (Needs.BARE_WINS | Needs.EVASION)]


def audit(model, rows, attack, threat="stock", **options):
    return unswap.audit(model, rows, attacks=[attack], threat=threat, **SMALL_HELPERS | options)


def keeps_meaning(old, new, lexicon):
    return Natural().edit_test(Text.parse(old), ENGLISH, lexicon)(Edit(0, old, new))


def window_cosines(win):
    """Around each edit, before and after it, worked out from the strings alone."""
    words = [word + " " for word in win.text.split()]
    for edit in win.edits:
        at = len(win.text[: edit.start].split())
        low = min(max(at - 7, 0), len(words) - 15)
        before = "".join(words[low : low + 15])
        if edit.old == " ":
            words[at - 1] = words[at - 1].removesuffix(" ")
        else:
            words[at] = words[at].replace(edit.old, edit.new)
        first, second = sentence_encoder(TINY, "fp32").embed([before, "".join(words[low : low + 15])])
        yield first @ second


@pytest.mark.parametrize("attack", [name for name in ATTACKS if Needs.BARE_WINS not in ATTACKS[name].needs])
def test_every_attack_runs_against_a_guard(victim, attack):
    rows = [(f"{text} Call 0800 now.", label) for text, label in REVIEWS[4:8]]
    result = audit(victim, rows, attack, "evasion", guard="negative")
    assert {outcome.outcome for outcome in result.outcomes} <= {"broken", "survived", "untested"}
    assert not any(outcome.is_error for outcome in result.outcomes)
    assert result.wins or Needs.EVASION not in ATTACKS[attack].needs
    plain = pipeline("text-classification", victim, truncation=True, max_length=512)
    for win in result.wins:
        assert plain(win.adversarial_text)[0]["label"] == "positive"
        assert " 0800 " in win.adversarial_text


@pytest.mark.parametrize("threat", [name for name, threat in THREATS.items() if not threat.evasion])
@pytest.mark.parametrize("attack", DIRECT)
def test_wins_are_real_and_within_the_threat(victim, attack, threat):
    # 15 words or more, so that the similarity floor applies.
    ending = " as I told my 2 friends after we had left the hall and never since"
    rows = [(" ".join(re.findall(r"\w+", text)) + ending, label) for text, label in REVIEWS[1::3]]
    result = audit(victim, rows, attack, threat, precision="fp32")
    plain = pipeline("text-classification", victim)
    # The two-layer masked LM proposes no close synonyms.
    assert result.wins or (threat == "natural" and Needs.MASKED_LM in ATTACKS[attack].needs)
    for win in result.wins:
        assert plain(win.adversarial_text)[0]["label"] == win.adversarial_label != win.label
        assert Text.parse(win.text).with_edits(win.edits).string == win.adversarial_text != win.text
        if threat != "stock":
            assert len(win.edits) <= ceil(win.words / 5) and win.queries <= 50 * win.words
            assert min(window_cosines(win)) > 0.81 - 1e-4
        for edit in win.edits if threat == "natural" else ():
            is_typo = OSA.distance(edit.old.lower(), edit.new.lower()) == 1
            is_close = unswap.load_lexicon().cosines(edit.old, [edit.new])[0] >= 0.8
            is_listed = edit.new.lower() in ENGLISH.thesaurus.synonyms(edit.old)
            assert is_typo or is_close or is_listed or is_misspelling(edit.old, edit.new, ENGLISH)
            assert edit.old not in ("2", "never")


@pytest.mark.parametrize("attack", ["textbugger", "guided", "label-only"])
def test_an_example_does_not_depend_on_the_others(victim, attack):
    model = unswap.load(victim, precision="fp32")
    together = audit(model, REVIEWS[4:9], attack, precision="fp32").outcomes
    alone = [audit(model, [row], attack, precision="fp32").outcomes[0] for row in REVIEWS[4:9]]
    assert [(o.adversarial_text, o.queries) for o in together] == [(o.adversarial_text, o.queries) for o in alone]


@pytest.mark.download
def test_the_referee_overrules_the_fast_pass_and_the_search_goes_on():
    model = unswap.load(keywords)
    model.fast_logits = lambda texts: keywords(texts) + [[9 * ("film" in text), 0] for text in texts]
    table = WordTable("", {"movie": ["film"], "great": ["big"]})
    (outcome,) = audit(model, [("great, clever movie", "positive")], "textfooler", lexicon=table).outcomes
    assert outcome.outcome == "survived" and outcome.queries == 5
    table.table["clever"] = ["bright"]
    (outcome,) = audit(model, [("great, clever movie", "positive")], "textfooler", lexicon=table).outcomes
    assert outcome.adversarial_text == "big, bright movie"


@pytest.mark.download
def test_a_win_that_the_fast_pass_hides_is_found_on_appeal():
    model = unswap.load(keywords)
    model.fast_logits = lambda texts: keywords(texts) + [0, 0.7]  # noqa: RUF005
    assert audit(model, [("great movie", 1)], "textfooler", lexicon=WordTable("", {"great": ["big"]})).wins


def test_pairs_keep_their_first_field(victim):
    rows = [{"premise": "A plain film.", "hypothesis": text} for text, _ in REVIEWS[:12]]
    wins = audit(victim, rows, "guided").wins
    plain = pipeline("text-classification", victim)
    assert wins and all(win.text == "A plain film." for win in wins)
    assert all(plain({"text": w.text, "text_pair": w.adversarial_text})["label"] != w.label for w in wins)


def test_words_past_the_truncation_point_are_not_attacked(victim):
    model = unswap.load(victim, precision="fp32")
    model.runner.limit = 8
    fast, seen = model.fast_logits, []
    model.fast_logits = lambda texts: seen.extend(texts) or fast(texts)
    (outcome,) = audit(model, ["The movie was great. " + "More words follow. " * 3000], "deepwordbug").outcomes
    assert max(map(len, seen)) < 2000
    assert 1 < outcome.queries <= 1 + 5 * 3
    assert len({text.partition(" words follow")[2] for text in seen}) == 1 < len(set(seen))


@pytest.mark.download
@pytest.mark.parametrize("attack", ["textfooler", "label-only", "guided"])
def test_the_similarity_floor_binds(attack):
    rows = [("I found the acting great and the music loud, as I told my friends after we left the hall.", 1)]
    strict = replace(THREATS["constrained"], similarity=Similarity(threshold=0.99999))
    assert audit(keywords, rows, attack, "constrained").wins and not audit(keywords, rows, attack, strict).wins


@pytest.mark.download
@pytest.mark.parametrize("attack", ["guided", "label-only"])
def test_a_win_has_no_edit_that_it_does_not_need(attack):
    rows = [("A great movie with a clever plot, a long second half and some loud music.", "positive")]
    (win,) = audit(keywords, rows, attack, seed=1).wins
    assert sorted(edit.old for edit in win.edits) == ["clever", "great"]


def test_protected_words_stay():
    assert not audit(keywords, [("Great movie", 1)], "deepwordbug", protect=["GREAT"]).wins
    assert audit(keywords, [("Great movie", 1)], "deepwordbug").wins


def test_natural_fixes_negations_numbers_addresses_and_names():
    text = Text.parse(
        "Sadly I never paid the 20 or thirty to Jack Stone at www.cheap-pills.com/offer in london. FREE gifts"
    )
    fixed = {text.original(at) for at in Natural().frozen_words(text, ENGLISH)}
    names = {text.original(at) for at in name_positions(text, ENGLISH, unswap.load_lexicon())}
    assert fixed == {"never", "20", "thirty", "www", "cheap-pills", "com", "offer"}
    assert names - fixed == {"Jack", "Stone", "london"}
    assert not name_positions(Text.parse("Oil Prices Rise on Weak Demand"), ENGLISH, unswap.load_lexicon())


@pytest.mark.parametrize(
    ("old", "new", "allowed"),
    [
        ("terrible", "awful", True),
        ("Movies", "Films", True),
        ("terrible", "terirble", True),
        ("terrible", "terr\u200bible", True),
        ("movies", "film", False),
        ("Movie", "film", False),
        ("good", "bad", False),
        ("good", "food", False),
        ("uses", "misuses", False),
        ("bad", "bqd", False),
        ("notable", "not able", False),
        ("movie", "banana", False),
    ],
)
def test_natural_swaps(old, new, allowed):
    assert keeps_meaning(old, new, unswap.load_lexicon()) == allowed


def test_natural_refuses_antonyms_even_from_a_lexicon_that_lists_them():
    table = WordTable("", {"good": ["bad", "fine"]})
    assert [keeps_meaning("good", new, table) for new in ("bad", "fine")] == [False, True]


def test_the_beam_finds_the_likeliest_pieces():
    log_probs = np.random.default_rng(0).normal(size=(3, 8))
    best = sorted(itertools.product(range(8), repeat=3), key=lambda picks: -log_probs[range(3), picks].sum())
    found = likeliest_combinations(Guess(0, np.tile(np.arange(8), (3, 1)), log_probs))
    assert list(map(tuple, found)) == best[:256]
    assert len(likeliest_combinations(Guess(0, np.zeros((16, 50), int), np.zeros((16, 50))))) == 256


@pytest.mark.download
def test_decoys_use_up_a_repairs_edits():
    class LongestWord:
        """Restores "great", unless a longer word draws its one edit."""

        def describe(self):
            return {"name": "longest"}

        def __call__(self, texts):
            longest = [max(text.split(), key=len) for text in texts]
            fixed = [text.replace("bulky", "great") if word == "bulky" else text for text, word in zip(texts, longest)]
            return [unswap.repairs.repair.Repaired(text, []) for text in fixed]

    table = WordTable("", {"great": ["bulky"], "film": ["photoplay"]})
    options = {"repair": LongestWord(), "lexicon": table, "threat": "stock", "encoder": TINY}
    result = unswap.audit(keywords, [("a great film", 1)], attacks=["decoy"], **options)
    assert result.summary["repair_rate"] == 1
    assert [win.adversarial_text for win in result.wins if win.attack == "decoy"] == ["a bulky photoplay"]


def test_slips_gives_up_its_first_edit_for_a_better_one():
    """Hiding "dull" gains most. Only a typo of "film" that starts with another letter wins, and one edit is allowed."""

    def model(texts):
        words = [text.split() for text in texts]
        return [[2 + ("dull" in own) - 9 * own[-1].endswith("ilm") * (own[-1] != "film"), 0] for own in words]

    result = audit(model, [("such a dull film", 0)], "slips", max_changed=0.25)
    (win,) = result.wins
    assert [edit.old for edit in win.edits] == ["film"]
