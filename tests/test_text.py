from itertools import combinations

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from unswap import InputError
from unswap.core.text import MAX_CHARACTERS, Text, match_case
from unswap.threats.constraints import MaxChanged


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("don't stop-me n't a_b 's", ["don't", "stop-me", "n't", "a_b", "s"]),
        ("3.5 U.S. <br /> --x-- 😀", ["3", "5", "U", "S", "br", "x"]),
        ("it’s हिन्दी cafe\u0301", ["it’s", "हिन्दी", "cafe\u0301"]),
    ],
)
def test_words(source, words):
    text = Text.parse(source)
    assert [text.original(position) for position in range(len(text))] == words


@example("one two three", [(1, "")])
@given(st.text(), st.lists(st.tuples(st.integers(0), st.text())))
def test_edits_change_their_words_and_nothing_else(source, swaps):
    text = clean = Text.parse(source)
    for position, word in swaps if len(text) else ():
        text = text.swap(position % len(text), word)
    expected = source
    for edit in sorted(text.edits, key=lambda edit: -edit.start):
        assert source[edit.start :].startswith(edit.old)
        before = expected[: edit.start] if edit.new else expected[: edit.start].removesuffix(" ")
        expected = before + edit.new + expected[edit.start + len(edit.old) :]
    assert text.string == expected
    assert clean.with_edits(text.edits) == text
    for position, (start, end) in enumerate(text.current_spans()):
        assert expected[start:end] == text.changed.get(position, text.original(position))
    for position in text.changed:
        text = text.undo(position)
    assert text == clean


def test_deleting_keeps_punctuation():
    assert Text.parse("good, bad. ugly!").swap(1, "").string == "good,. ugly!"


def test_windows_slide_inward():
    text = Text.parse("(a b c d e)").swap(4, "x")
    assert [text.window(at, 3) for at in (0, 2, 4)] == ["a b c", "b c d", "c d x"]
    assert text.window(0, None) == "a b c d x"


def test_case_and_caps():
    assert [match_case("film", like) for like in ("movie", "Movie", "MOVIE", "A")] == ["film", "Film", "FILM", "Film"]
    assert [MaxChanged(0.2).most_edits(Text.parse("a " * words)) for words in (15, 16, 1)] == [3, 4, 1]


def test_overlong_text_is_refused():
    with pytest.raises(InputError, match="the limit is 200,000"):
        Text.parse("a" * (MAX_CHARACTERS + 1))


@given(st.lists(st.tuples(st.integers(0, 13), st.integers(0, 4), st.text("xy ", min_size=1, max_size=3))))
def test_edits_of_any_span_never_overlap(spans):
    text = Text.parse("one two three")
    for start, length, new in spans:
        text = text.edit(start, start + length, new)
    assert not any(a.overlaps(b) for a, b in combinations(text.edits, 2))
    expected = text.source
    for edit in sorted(text.edits, key=lambda edit: (-edit.start, -edit.end)):
        expected = expected[: edit.start] + edit.new + expected[edit.end :]
    assert text.string == expected


def test_the_head_keeps_an_edit_that_reaches_past_it():
    text = Text.parse("one two three four")
    assert text.edit(4, 13, "2 3").head(2) == "one 2 3"
    assert text.swap(3, "4").head(2) == "one two "
