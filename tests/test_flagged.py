"""Files with several labels to a row, and which of a file's rows a guard should flag."""

import datasets
import pandas as pd
import pytest

from unswap import InputError
from unswap.data.examples import read_examples
from unswap.data.flagged import should_flag
from unswap.data.label_sets import label_sets, labels_to_learn
from unswap.data.layout import Layout

LABELS = ["toxic", "insult", "threat"]
HAM_SPAM = ["ham", "spam"]
THREE = ["hate", "offensive", "neither"]
SETS = [["toxic", "insult"], [], ["toxic"], [], ["threat"], ["insult"]] * 4
TEXTS = [f"This is comment number {number}" for number in range(len(SETS))]


def columns(yes=1, no=0, **more):
    return {"text": TEXTS} | {label: [yes if label in own else no for own in SETS] for label in LABELS} | more


def cells(spell):
    return {"text": TEXTS, "labels": list(map(spell, SETS))}


def indices(own):
    return [LABELS.index(label) for label in own]


def one_column(values, name="label", label_map=None):
    return read_examples({"text": TEXTS[: len(values)], name: values}, label_map=label_map)


def multi(examples, flagging=(0,), labels=LABELS):
    return should_flag(examples, labels, flagging, is_multi_label=True)


def single(examples, flagging=(1,), labels=HAM_SPAM):
    return should_flag(examples, labels, flagging, is_multi_label=False)


def having(*labels):
    return [any(label in own for label in labels) for own in SETS]


FORMS = {
    "ones": columns(id=[f"c{number}" for number in range(len(SETS))], split=["test"] * len(SETS)),
    "floats": columns(1.0, 0.0),
    "booleans": columns(True, False),
    "words": columns("Yes", "no"),
    "ticks": columns(1, None),
    "bars": cells("|".join),
    "commas": cells(", ".join),
    "lists": cells(list),
    "sets": cells(lambda own: set(own) or []),
    "indices": cells(indices),
    "rows of flags": cells(lambda own: [int(label in own) for label in LABELS]),
}


@pytest.mark.parametrize("ending", [None, "csv"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(form, ending, tmp_path):
    source = FORMS[form]
    if ending:
        source = tmp_path / "a.csv"
        pd.DataFrame(FORMS[form]).to_csv(source)
    examples = read_examples(source, n=100, per_label=True)
    assert [example.text for example in examples.drawn] == TEXTS
    assert multi(examples) == having("toxic")
    assert multi(examples, (1, 2)) == having("insult", "threat")
    assert label_sets(examples, LABELS) == [set(indices(own)) for own in SETS]
    assert len(examples.counts) == 5
    for one_class_each in examples.classes, lambda: examples.indices(["toxic", "insult"]):
        with pytest.raises(InputError, match=r"needs one class for each text.*--label-column"):
            one_class_each()


def test_nested_fields_and_a_data_sets_own_names(tmp_path):
    nested = cells(lambda own: {label: label in own for label in LABELS}) | {"checked": [True, False] * 12}
    features = datasets.Features(
        text=datasets.Value("string"), labels=datasets.Sequence(datasets.ClassLabel(names=LABELS))
    )
    dataset = datasets.Dataset.from_dict(cells(indices), features)
    dataset.to_parquet(tmp_path / "a.parquet")
    for source in nested, dataset, tmp_path / "a.parquet":
        examples = read_examples(source)
        assert labels_to_learn(examples) == LABELS
        assert multi(examples, labels=LABELS[::-1]) == having("threat")


@pytest.mark.parametrize("named", ["toxic,insult", "Toxic, 3", ["toxic", "insult"]])
def test_label_columns_can_be_named(named):
    source = columns(verdict=["keep", "drop"] * 12)
    with pytest.raises(InputError, match="name them all, with commas between"):
        read_examples(source)
    examples = read_examples(source, Layout(label_column=named))
    assert "a label from each of 'toxic', 'insult'" in str(examples)
    assert multi(examples, (0, 1, 2)) == having("toxic", "insult")


def test_a_comma_may_be_part_of_a_columns_name():
    source = {"text": TEXTS, "rude, really": [0, 1] * 12, "rude": [1, 0] * 12}
    assert read_examples(source, Layout(label_column="rude, really")).indices(HAM_SPAM) == [0, 1] * 12


@pytest.mark.parametrize("names", [("actual", "predicted"), ("rater1", "rater2"), ("label_1", "label_2")])
def test_opinions_on_one_label_are_not_several_labels(names):
    with pytest.raises(InputError, match="Cannot tell which column holds the label"):
        read_examples({"text": TEXTS, names[0]: [0, 1] * 12, names[1]: [0, 0, 1] * 8})


def test_rows_that_are_not_scored_are_left_out():
    source = columns()
    for label in LABELS:
        source[label][0] = -1
    source["threat"][1] = None
    examples = read_examples(source)
    assert (multi(examples), examples.unlabelled) == (having("toxic")[2:], 2)
    assert multi(one_column([1, -1, 0])) == [True, False]


def test_minus_one_may_mean_no():
    with pytest.raises(InputError, match="-1 could mean no or not scored"):
        read_examples(columns(1, -1))
    assert multi(read_examples(columns(1, -1), label_map={-1: 0})) == having("toxic")
    with pytest.raises(InputError, match="could be a class"):
        multi(one_column([0, -1]))


def test_a_score_in_a_labels_column_is_refused():
    with pytest.raises(InputError, match=r"Row 0 has '0.7' in 'toxic'"):
        read_examples(columns(0.7), Layout(label_column="toxic,insult"))


def test_each_flagging_label_needs_its_column():
    examples = read_examples(columns(), Layout(label_column="toxic,insult"))
    with pytest.raises(InputError, match=r"no column for 'threat'.*--label-map.*--label-column"):
        multi(examples, (0, 2))
    with pytest.raises(InputError, match="no column for 'spam'"):
        single(examples)
    renamed = ["toxicity", "name_calling", "threat"]
    with pytest.raises(InputError, match="no column for 'name_calling'"):
        multi(read_examples(columns()), (0, 1, 2), renamed)
    assert multi(read_examples(columns(), label_map={"insult": "name_calling"}), (0, 1), renamed) == having(*LABELS[:2])


def test_a_binary_model_takes_its_own_column():
    assert single(read_examples(columns()), labels=["neutral", "Toxic"]) == having("toxic")
    for target in "spam", "flagged", 1:
        assert single(read_examples(columns(), label_map={"threat": target})) == having("threat")


@pytest.mark.parametrize("values", [[1, 0], [True, False], ["Yes", "no"]])
def test_one_column_of_yes_or_no(values):
    assert multi(one_column(values)) == multi(one_column(values), (1, 2)) == [True, False]
    assert single(one_column(values)) == [True, False]
    assert single(one_column(values), (0,), HAM_SPAM[::-1]) == [False, True]  # the model's indices
    assert single(one_column(values, "is_spam"), (0,), HAM_SPAM[::-1]) == [True, False]
    assert single(one_column(values, "ham")) == [False, True]


@pytest.mark.parametrize(
    "label_map",
    [
        {"offensive": "toxic"},
        {"offensive": "flagged", "fine": "passed"},
        {"offensive": "toxic", "fine": "not toxic", "odd": "insult"},
        {"offensive": 1, "fine": 0},
    ],
)
def test_a_map_names_what_is_flagged(label_map):
    assert multi(one_column(["Offensive", "fine", "odd"], label_map=label_map)) == [True, False, False]


def test_a_maps_target_must_be_known():
    with pytest.raises(InputError, match="--label-map names 'toxik'"):
        multi(one_column(["rude", "fine"], label_map={"rude": "toxik"}))


def test_one_unknown_word_is_the_harmless_label():
    assert single(one_column(["spam", "legit", "Legit"])) == [True, False, False]
    assert multi(one_column(["toxic", "clean", "insult"])) == [True, False, False]
    assert single(one_column(["hate", "ok", "offensive"]), (0, 1), THREE) == [True, False, True]


@pytest.mark.parametrize(
    "values", [["junk", "legit"], ["junk", "ham"], ["spam", "ham", "junk"], ["spam", "ok", "junk"]]
)
def test_a_word_that_may_be_flagged_gets_a_question(values):
    with pytest.raises(InputError, match=r"'junk'.*--label-map='LABEL=spam'.*--label-column"):
        single(one_column(values))
    assert single(one_column(values, label_map={"junk": "spam"})) == [value in ("spam", "junk") for value in values]


def test_numbers_are_matched_strictly():
    assert single(one_column([0, 1, 2]), (0, 1), THREE) == [True, True, False]
    with pytest.raises(InputError, match="do not number the model's"):
        single(one_column([1, 2]))
    with pytest.raises(InputError, match="Cannot tell which rows"):
        multi(one_column([0, 1, 2]))
    with pytest.raises(InputError, match="1 is the model's number for 'offensive'"):
        single(one_column([0, 1, 2], label_map={0: "hate"}), (0, 1), THREE)
    assert single(one_column([1, 2], label_map={2: "spam"})) == [False, True]
    assert multi(one_column([0, 1, 2], label_map={0: "toxic", 1: "toxic"})) == [True, True, False]


def test_a_data_sets_class_names_come_before_its_numbers():
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["rude", "fine"]))
    dataset = datasets.Dataset.from_dict({"text": TEXTS[:2], "label": [0, 1]}, features)
    assert multi(read_examples(dataset, label_map={"rude": "toxic"})) == [True, False]
    assert single(read_examples(dataset), labels=["polite", "rude"]) == [True, False]


def test_an_empty_cell_that_may_mean_no_label_gets_a_question():
    values = ["toxic", "", "insult"]
    for read in multi, lambda examples: label_sets(examples, LABELS):
        with pytest.raises(InputError, match="could mean that none applies"):
            read(one_column(values))
    assert multi(one_column(values, label_map={"": "passed"})) == [True, False, False]
    assert multi(one_column(values, label_map={"": ""})) == [True, False]
    assert label_sets(one_column(values, label_map={"": "[]"}), LABELS) == [{0}, set(), {1}]
    assert multi(one_column(["toxic", "", "clean"])) == [True, False]


def test_a_title_is_passed_over_where_most_rows_have_no_label(tmp_path):
    rows = zip(TEXTS, ["toxic|insult", "toxic", "", "", "", ""])
    (tmp_path / "a.csv").write_text("Export of comments\ntext,labels\n" + "\n".join(map(",".join, rows)))
    assert label_sets(read_examples(tmp_path / "a.csv"), LABELS) == [{0, 1}, {0}] + [set()] * 4


def test_beside_empty_lists_an_empty_cell_is_unlabelled():
    examples = one_column([["toxic", "insult"], [], None])
    assert (multi(examples), examples.unlabelled) == ([True, False], 1)


@pytest.mark.parametrize("classes", [["Arts, Crafts", "Toys"], ["Books|Crime", "Books|Travel"], ["0,5", "0", "5"]])
def test_a_class_with_a_separator_in_its_name_stays_one(classes):
    examples = one_column([*classes, ""])
    assert not examples.has_label_sets
    assert (examples.indices(classes), examples.unlabelled) == (list(range(len(classes))), 1)


def test_the_labels_of_a_new_model():
    assert labels_to_learn(read_examples(columns())) == LABELS
    assert labels_to_learn(read_examples(cells("|".join))) == sorted(LABELS)
    merged = read_examples(columns(), label_map={"insult": "toxic"})
    assert labels_to_learn(merged) == ["toxic", "threat"]
    assert label_sets(merged, ["toxic", "threat"])[:6] == [{0}, set(), {0}, set(), {1}, {0}]
    without = read_examples(columns(), label_map={"insult": ""})
    assert (labels_to_learn(without), len(without.drawn)) == (["toxic", "threat"], len(SETS))


@pytest.mark.parametrize(
    ("source", "labels", "message"),
    [
        (columns(), [*LABELS, "obscene"], "no column for the model's obscene"),
        (columns(), LABELS[:2], "The model has no label 'threat'"),
        (cells(lambda own: int(bool(own))), ["0", "1"], "one column of yes or no"),
        (FORMS["rows of flags"], LABELS[:2], "the model has 2 labels"),
    ],
)
def test_training_never_guesses_at_a_label(source, labels, message):
    with pytest.raises(InputError, match=message):
        label_sets(read_examples(source), labels)
