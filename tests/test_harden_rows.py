"""How hardening shares its rows out."""

from collections import Counter
from functools import partial
from random import Random

import pytest

import unswap
from unswap.data.examples import Example
from unswap.hardening import rows

split = partial(rows.split, most=100)


def examples(counts, seed=0, word="text"):
    rng = Random(seed)
    labels = [label for label, count in enumerate(counts) for _ in range(count)]
    return [Example(row, f"{word} {row}", str(label), rng.random(), label) for row, label in enumerate(labels)]


def parts_of(found):
    return [found.training, found.validation, found.test]


def counts_in(part):
    counts = Counter(example.label_index for example in part)
    return [counts[label] for label in sorted(counts)]


def test_each_label_is_shared_out_alike():
    found = split(examples([100, 50, 10]), None, None, is_guard=False)
    assert list(map(counts_in, parts_of(found))) == [[60, 30, 6], [20, 10, 2], [20, 10, 2]]
    assert len({example.text for part in parts_of(found) for example in part}) == 160


def test_the_seed_decides_the_split():
    first, again, other = (split(examples([60, 60], seed), None, None, is_guard=True) for seed in (0, 0, 1))
    assert first == again
    assert set(first.test) != set(other.test)


def test_copies_of_a_text_count_once_with_their_commonest_label():
    data = examples([60, 60])
    copies = [Example(200 + row, f" TEXT,  {row}!", "1", 0.5, 1) for row in range(5) for _ in range(2)]
    kept = [example for part in parts_of(split(data + copies, None, None, is_guard=True)) for example in part]
    assert counts_in(kept) == [55, 65]


def test_only_the_same_words_make_a_copy():
    texts = [":)", ":(", ":)", "caf\u00e9", "cafe\u0301", "\u0915\u093e", "\u0915\u0940"]
    more = [Example(200 + at, text, "0", 0.5, 0) for at, text in enumerate(texts)]
    assert sum(map(len, parts_of(split(examples([60, 60]) + more, None, None, is_guard=True)))) == 125


def test_given_rows_are_used_whole_and_leave_the_other_parts():
    data = examples([60, 60])
    test = data[45:75]
    validation = data[30:90]
    found = split(data, validation, test, is_guard=True)
    assert set(found.test) == set(test)
    assert set(found.validation) == set(validation) - set(test)
    assert set(found.training) == set(data) - set(validation)


def test_a_large_file_holds_back_few_rows_and_a_guard_keeps_its_rare_label():
    data = examples([1900, 100])
    assert counts_in(split(data, None, None, is_guard=False).validation) == [95, 5]
    assert counts_in(split(data, None, None, is_guard=True).validation) == [100, 20]
    given = examples([300, 100], word="other")
    assert counts_in(split(data, given, None, is_guard=False).validation) == [75, 25]


@pytest.mark.parametrize(
    ("counts", "is_guard", "message"),
    [
        ([500, 30], True, "6 different texts to flag and 100 harmless ones are left to choose among them"),
        ([500], True, "0 different texts to flag"),
        ([30, 30], False, "12 different texts are left to choose among them, which takes 20"),
        ([500], False, "All 300 texts to fit defenses have one label"),
        ([], False, "Too few rows"),
    ],
)
def test_too_few_rows_are_refused(counts, is_guard, message):
    with pytest.raises(unswap.InputError, match=message):
        split(examples(counts), None, None, is_guard=is_guard)


@pytest.mark.parametrize("is_guard", [True, False])
def test_the_size_that_the_message_asks_for_is_enough(is_guard):
    assert len(split(examples([50, 50]), None, None, is_guard=is_guard).test) == 20
