import pytest

from unswap import InputError
from unswap.data.examples import MAX_LABELS, read_examples
from unswap.data.labels import check_label_order, index_of

TWO = ["negative", "positive"]
THREE = ["negative", "neutral", "positive"]


def examples(values, label_map=None):
    return read_examples([("a text", value) for value in values], label_map=label_map)


@pytest.mark.parametrize("values", [[0, -1], [-1, 0, 1], [-1, 1, 2], ["EU", "NA", "APAC"], ["null", "buy", "sell"]])
def test_a_possible_class_is_never_left_out_unasked(values):
    with pytest.raises(InputError, match="could be a class"):
        examples(values).classes()
    with pytest.raises(InputError, match="could be a class"):
        examples(values).indices(THREE[: len(values)])


def test_an_answer_settles_a_possible_class():
    assert examples([1, -1, 0], {-1: -1}).classes() == ["-1", "0", "1"]
    assert examples([1, -1, 0], {-1: ""}).classes() == ["0", "1"]
    assert examples(["EU", "NA"], {"NA": "America"}).classes() == ["EU", "America"]
    assert examples(["caf\xe9", "cafe\u0301", "#DIV/0!", "bar"]).classes() == ["bar", "caf\xe9"]
    assert examples([1, "NA", 0, ""]).classes() == ["0", "1"]


def test_numbers_that_are_not_indices_get_one_question():
    with pytest.raises(InputError, match="'0=NAME,2=NAME,4=NAME'"):
        examples([0, 2, 4]).indices(THREE)
    with pytest.raises(InputError, match="2 and 4 would both be 'positive'"):
        examples([0, 2, 4], {4: "positive"}).indices(THREE)
    with pytest.raises(InputError, match="0 and -1 would both be 'negative'"):
        examples([-1, 0, 1], {-1: "negative"}).indices(THREE)
    assert examples([0, 2, 4], {2: "neutral", 4: "positive"}).indices(THREE) == [0, 1, 2]
    assert examples([0, 4], {4: 1}).indices(TWO) == [0, 1]


@pytest.mark.parametrize(
    "values", [["[no ad]", "[ad]"], ["(no topic)", "art"], ["1,000", "1"], ["1.2", "1.20"], ["(0, 5]", "(5, 9]"]]
)
def test_unusual_labels_stay_classes_of_their_own(values):
    assert sorted(examples(values * 3).classes()) == sorted(values)
    assert examples(values).indices(values) == [0, 1]
    assert examples(values, dict(zip(values, TWO))).indices(TWO) == [0, 1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0.7, 0.1] * 5, "fraction"),
        (["[0, 1]", "[1, 0]"], "several labels"),
        (["['a', 'b']", "['a']"], "several labels"),
        ([*TWO, "negative|positive"], "several labels"),
    ],
)
def test_scores_and_lists_are_not_classes(values, message):
    with pytest.raises(InputError, match=message):
        examples(values).classes()
    with pytest.raises(InputError, match=message):
        examples(values).indices(TWO)


def test_one_label_is_found_by_the_files_spelling_too():
    assert index_of("Glum", TWO, {"glum": "negative"}) == 0
    assert index_of("positive", TWO, {"positive": "negative"}) == 1
    with pytest.raises(InputError, match="'neutral' in the file and 'positive' in the model"):
        index_of(2, THREE, {2: "neutral"})


def test_low_recall_on_one_class_is_no_swap():
    check_label_order([1] * 40, [0] * 36 + [1] * 4, TWO, ["1"] * 40)


def test_a_sample_of_each_label_holds_the_plain_sample():
    rows = [(f"text {number}", "rare" if number % 50 == 0 else number % 2) for number in range(400)]
    each = read_examples(rows, n=10, seed=3, per_label=True).drawn
    assert [sum(example.label == label for example in each) for label in ("0", "1", "rare")] == [10, 10, 8]
    lowest = sorted(each, key=lambda example: example.priority)[:10]
    assert set(lowest) == set(read_examples(rows, n=10, seed=3).drawn)
    with pytest.raises(InputError, match="different values"):
        read_examples([("a", number) for number in range(MAX_LABELS + 1)], n=10, per_label=True)


def test_leading_zeros_never_merge_labels():
    codes = ["1", "01", "001"]
    assert sorted(examples(codes * 3).classes()) == sorted(codes)
    assert examples(codes).indices(codes) == [0, 1, 2]
    assert examples(codes, dict(zip(codes, THREE))).indices(THREE) == [0, 1, 2]
    for labels in THREE, ["01", "02", "03"]:
        with pytest.raises(InputError, match="'001=NAME,01=NAME,1=NAME'"):
            examples(codes).indices(labels)


def test_leading_zeros_alone_need_no_map():
    assert examples(["00", "01"]).indices(TWO) == [0, 1]
    assert examples([2, 1]).indices(["01", "02"]) == [1, 0]
    assert examples(["04", "07"], {4: "positive", 7: "negative"}).indices(TWO) == [1, 0]
    assert examples(["04", "07"], {4: "a", 7: "b"}).classes() == ["a", "b"]
    assert index_of("01", TWO) == 1
