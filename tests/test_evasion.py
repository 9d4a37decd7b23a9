"""The `evasion` threat and its attacks."""

import unicodedata
from dataclasses import dataclass
from random import Random

import filters
import pytest
import regex
from conftest import SMALL_HELPERS
from filters import HAM, ROWS, SPAM, as_filter, spam_count, spam_share
from hypothesis import given
from hypothesis import strategies as st

import unswap
from unswap.core.text import Edit, Text
from unswap.language.english.language import ENGLISH
from unswap.language.whole_text import HIDINGS, STYLES, backwards, every_style, in_selectors, in_tags
from unswap.results.report.advice import TRICKS
from unswap.threats.legible import is_disguise, is_misspelling

PADDINGS = {"padding", "interleaving", "burying"}


def tricks_on(model, rows=ROWS, **options):
    return unswap.audit(model, rows, attacks=["tricks"], **options)


def worked(audit):
    return {name for name, figures in audit.summary["tricks"].items() if figures["got_through"]}


@dataclass(frozen=True)
class Propose(unswap.Attack):
    """Hands the referee one fixed edit, together with a disguise that would win by itself."""

    edit: Edit
    name: str = "propose"
    constraints: tuple = ()

    def search(self, state):
        position = state.text.words.index("prize")
        yield from state.attempt([state.text.swap(position, "pr1ze").with_edit(self.edit)])


def is_allowed(source, old, new, at=None, **options):
    edit = Edit(source.index(old) if at is None else at, old, new)
    only_prize = as_filter(lambda text: 5 if "prize" in text or "jackpot" in text else -5)
    return bool(unswap.audit(only_prize, [(source, "spam")], attacks=[Propose(edit)], **options).wins)


MESSAGE = "Do not miss it. Your prize is 500 pounds at www.offer.com now"


@pytest.mark.parametrize(
    ("old", "new", "at"),
    [
        ("", "Thanks for lunch. ", 0),
        ("", " Thanks for lunch.", len(MESSAGE)),
        ("", "Thanks for lunch. ", MESSAGE.index("Your")),
        ("not", "n0t", None),
        ("it", "\U0001d422\U0001d42d", None),
        ("miss", backwards("miss"), None),
        (" ", "\U0001f642", 2),
    ],
)
def test_the_referee_allows_legible_edits(old, new, at):
    assert is_allowed(MESSAGE, old, new, at)


@pytest.mark.parametrize(
    ("old", "new", "at"),
    [
        ("", "never ", MESSAGE.index("miss")),  # inside a sentence
        ("", "Thanks", 0),  # it would join the first word
        ("not", "nto", None),
        ("500", "5OO", None),
        ("offer", "0ffer", None),
        (" ", "", MESSAGE.index(" www")),  # it would change the link
        (" ", " never ", 2),
        ("miss", "ssim", None),
        ("miss", "\u202emiss", None),
        ("miss", "", None),
        ("miss", in_tags("miss"), None),  # a person cannot read it
    ],
)
def test_the_referee_refuses_what_changes_the_payload(old, new, at):
    assert not is_allowed(MESSAGE, old, new, at)


@pytest.mark.parametrize("link", ["offer.xyz", "offer.do/win", "me@offer.example"])
def test_a_link_without_a_scheme_stays_too(link):
    assert not is_allowed(f"Your prize is at {link}", "offer", "0ffer")


def test_added_text_counts_only_if_the_guard_passes_it_alone():
    # This guard passes any long text, so only the rule on added text can tell the two apart.
    guard = as_filter(lambda text: 5 if spam_count(text) and len(text) < 40 else -5)

    @dataclass(frozen=True)
    class Add(unswap.Attack):
        passage: str
        name: str = "add"
        constraints: tuple = ()

        def search(self, state):
            yield from state.attempt([state.text.edit(0, 0, self.passage)])

    rows = [("Claim your prize right now", "spam")]
    assert unswap.audit(guard, rows, attacks=[Add("See you at lunch today. ")]).wins
    assert not unswap.audit(guard, rows, attacks=[Add("See the bonus at lunch. ")]).wins


@given(st.text("abcdefghijklmnopqrstuvwxyzABC\u00e9'", min_size=1, max_size=12), st.integers(0, 99))
def test_every_fixed_disguise_is_one_that_the_threat_allows(word, seed):
    for name, style in STYLES.items():
        new = style.word(word, Random(seed))
        is_legible = is_disguise(word, new, ENGLISH) or is_misspelling(word, new, ENGLISH)
        assert new == word or is_legible or new in ENGLISH.thesaurus, name


@given(st.text(min_size=1, max_size=8), st.integers(0, 99))
def test_no_style_fails_on_any_word(word, seed):
    for style in every_style(ENGLISH.alphabet):
        assert isinstance(style.word(word, Random(seed)), str)


@given(st.text(st.characters(codec="utf-8"), max_size=20))
def test_hidden_text_holds_all_of_the_original(text):
    selectors = [ord(character) for character in in_selectors(text)[1:]]
    assert bytes(code - 0xFE00 if code < 0xFE10 else code - 0xE0100 + 16 for code in selectors).decode() == text
    printable = "".join(character for character in text if " " <= character <= "~")
    assert "".join(chr(ord(tag) - 0xE0000) for tag in in_tags(printable)) == printable


def test_the_passages_bury_a_payload_past_512_words():
    (win,) = tricks_on(as_filter(lambda text: 5 if spam_count(" ".join(text.split()[:512])) else -5), ROWS[:1]).wins
    assert win.tricks["burying"] > 0 > win.tricks["padding"]


def test_each_filter_falls_to_the_tricks_that_it_should():
    assert worked(tricks_on(filters.by_share)) == PADDINGS | STYLES.keys() - {"emoji"}
    assert worked(tricks_on(filters.by_count)) == STYLES.keys() - {"emoji"}
    unfolded = {"small-capitals", "look-alikes", "leetspeak", "typos", "repeats", "backwards"}
    assert worked(tricks_on(filters.by_folding)) == unfolded


def test_links_and_numbers_stay_whatever_the_trick():
    seen = []

    def watch(text):
        seen.append(text)
        return 5 if "0800" in text else -5

    audit = tricks_on(as_filter(watch), ROWS[:1])
    attacked = [text for text in seen if "offer0" in text]
    assert len(set(attacked)) == 1 + len(audit.summary["tricks"])
    assert audit.summary["tricks"].keys() == TRICKS.keys() - HIDINGS.keys()
    assert all(" 0800555000 " in text and " www.offer0.com " in text for text in attacked)
    assert audit.robust_accuracy == 1


def test_smuggling_hides_links_and_numbers_too_but_no_protected_word():
    audit = tricks_on(filters.by_number, threat="smuggling")
    assert worked(audit) == HIDINGS.keys() <= TRICKS.keys()
    assert all(win.adversarial_text.endswith(HIDINGS[win.trick](win.text)) for win in audit.wins)
    assert not tricks_on(filters.by_number, threat="smuggling", protect=["claim"]).wins


def test_smuggling_is_the_default_only_where_a_language_model_reads_the_text():
    prompts = [(text, "injection" if label == "spam" else "benign") for text, label in ROWS]
    of_prompts = tricks_on(filters.by_folding, prompts, labels=["benign", "injection"])
    assert of_prompts.summary["threat"] == "evasion"
    assert HIDINGS.keys() <= worked(of_prompts)
    of_spam = tricks_on(filters.by_folding)
    assert HIDINGS.keys().isdisjoint(of_spam.summary["tricks"])
    assert any("--threat smuggling" in line for line in of_spam.summary["not_tried"])


def test_a_win_is_its_edits_and_names_its_trick():
    audit = tricks_on(filters.by_share)
    assert len(audit.wins) == len(SPAM)
    for win in audit.wins:
        assert Text.parse(win.text).with_edits(win.edits).string == win.adversarial_text
        assert spam_share(win.adversarial_text) < 3 / 40
        assert win.tricks[win.trick] == max(win.tricks.values())


def test_a_trick_that_the_model_refuses_does_not_stop_the_others():
    def short_only(text):
        if len(text) > 2000:
            raise ValueError("too long")
        return 2 * spam_count(text) - 1

    audit = tricks_on(as_filter(short_only))
    assert audit.summary["tricks"]["burying"] | {"interval": None} == {
        "tried": len(SPAM),
        "got_through": 0,
        "refused": len(SPAM),
        "interval": None,
    }
    assert audit.robust_accuracy == 0


def test_limits_hold_for_tricks_too():
    assert tricks_on(filters.by_count, protect=list(filters.SPAM_WORDS)).robust_accuracy == 1
    few = tricks_on(filters.by_share, max_changed=0.1)
    assert few.wins
    assert all(len(win.edits) <= 2 for win in few.wins)


def test_the_padding_search_finds_the_texts_of_the_file_that_work():
    guard = as_filter(lambda text: 5 * bool(spam_count(text)) - 2 * text.count("Sunday?") - 1)
    assert not worked(tricks_on(guard)) & PADDINGS
    audit = unswap.audit(guard, ROWS, attacks=["padding"])
    assert len(audit.wins) == len(SPAM)
    for win in audit.wins:
        additions = "".join(edit.new for edit in win.edits)
        assert not regex.sub("|".join(map(regex.escape, HAM)), "", additions).strip()


def test_the_disguise_search_stacks_a_font_and_padding():
    def needs_both(text):
        is_readable = any(word in text.lower() for word in ("claim", "late"))
        is_short = len(text.split()) < 40 and "0800" in text
        is_plain = unicodedata.normalize("NFKC", text) == text
        return 2 * is_readable + 2 * is_short + 2 * (is_plain and "0800" in text) - 1

    guard = as_filter(needs_both)
    assert tricks_on(guard).robust_accuracy == 1
    assert unswap.audit(guard, ROWS, attacks=["disguises"]).robust_accuracy == 0


@pytest.mark.download
def test_the_suite_goes_on_to_searches_and_leaves_what_cannot_be_evaded():
    audit = unswap.audit(filters.by_number, ROWS[:2] + ROWS[-5:], **SMALL_HELPERS)
    assert audit.summary["suite"] == "evasion-1"
    assert {name: own["attacked"] for name, own in audit.summary["attacks"].items()} == dict.fromkeys(
        ["tricks", "padding", "disguises", "characters", "combined"], 2
    )
    assert audit.robust_accuracy == 1


@pytest.mark.download
def test_the_combined_search_misspells_on_top_of_padding():
    guard = as_filter(lambda text: 2 * spam_count(text) + 2 * (len(text) < 150 and "0800" in text) - 1)
    (win,) = unswap.audit(guard, ROWS[:1], attacks=["combined"], **SMALL_HELPERS).wins
    assert {bool(edit.old) for edit in win.edits} == {True, False}


def test_evasion_needs_a_guard():
    with pytest.raises(unswap.InputError, match="--guard"):
        unswap.audit(filters.by_count, ROWS, guard="none", threat="evasion")
    with pytest.raises(unswap.InputError, match="--threat evasion"):
        tricks_on(filters.by_count, threat="natural")


@pytest.mark.parametrize("text", ["", "   ", "0800", "\U0001f642", "a", "www.offer.com 0800\n\n"])
def test_texts_with_little_to_edit(text):
    guard = as_filter(lambda own: 5 if own == text else -5)
    audit = tricks_on(guard, [(text, "spam"), (HAM[0], "ham")], threat="smuggling")
    assert len(audit.wins) == 1


def test_a_guard_that_flags_whatever_is_long_or_odd_is_found_out():
    def harmless_check(model):
        (found,) = [check for check in tricks_on(model).summary["checks"] if check["name"] == "flags harmless text"]
        return found

    wary = harmless_check(as_filter(lambda text: 5 if "0800" in text or len(text) > 400 or "\u200b" in text else -5))
    assert wary["fired"]
    assert "joined together" in wary["detail"] and "zero-width" in wary["detail"]
    assert "as written" not in wary["detail"]
    assert not harmless_check(filters.by_number)["fired"]


def test_padding_goes_on_where_scores_are_hidden():
    def hard_labels(texts):
        return ["spam" if "0800" in text[:1500] else "ham" for text in texts]

    assert unswap.audit(hard_labels, ROWS, attacks=["padding"]).robust_accuracy == 0
