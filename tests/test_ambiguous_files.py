"""Files with two possible readings give the right one, or a question whose answer works."""

import csv
import gzip
import io
import json
import subprocess
import sys

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from unswap import InputError
from unswap.data import streams
from unswap.data.examples import read_examples
from unswap.data.layout import Layout
from unswap.data.table import read_table

ROWS = [
    ("The tent kept us dry all week", "good"),
    ("One zip broke on the first day", "bad"),
    ("Light enough to carry uphill", "good"),
    ("The poles bend in any wind", "bad"),
    ("Pitched in under five minutes", "good"),
    ("It smells of glue for days", "bad"),
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    with open(name, "wb") as stream:  # noqa: PTH123
        stream.write(content if isinstance(content, bytes) else content.encode())
    return name


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def json_lines(records):
    return save("a.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def read(source, **layout):
    return [(example.text, example.label) for example in read_examples(source, Layout(**layout)).drawn]


@pytest.mark.parametrize("odd", [("Message?", "good"), ("review", "bad"), ("It was just about fine", "comment")])
@pytest.mark.parametrize("place", [1, 3])
def test_a_row_with_a_usual_name_is_no_header(odd, place):
    rows = [*ROWS[:place], odd, *ROWS[place:]]
    assert read(save("a.csv", lines(rows))) == rows


@pytest.mark.parametrize("place", [1, 4])
def test_rows_above_a_sorted_header_are_kept(place):
    assert read(save("a.csv", lines([*ROWS[:place], ("review", "sentiment"), *ROWS[place:]]))) == ROWS


@pytest.mark.parametrize("first", [("Not too bad", "mixed"), ("Okay!", "mixed"), ("It did the job for us", "review")])
def test_a_first_row_with_a_rare_label_is_kept(first):
    assert read(save("a.csv", lines([first, *ROWS]))) == [first, *ROWS]


def test_a_first_row_that_could_be_either_gets_a_question():
    path = save("a.csv", lines([("okay", "mixed"), *ROWS]))
    with pytest.raises(InputError, match="--header or --no-header"):
        read(path)
    assert read(path, header=True) == ROWS
    assert read(path, header=False) == [("okay", "mixed"), *ROWS]


@pytest.mark.parametrize("header", ["Customer opinion,Verdict", "opinion_text,verdict", "id,note,verdict"])
def test_a_header_of_unusual_names(header):
    rows = [(number, *row)[-len(header.split(",")) :] for number, row in enumerate(ROWS)]
    assert read(save("a.csv", header + "\n" + lines(rows))) == ROWS


def test_a_title_above_a_file_without_a_header():
    assert read(save("a.tsv", "Tents, May\n" + lines([row[::-1] for row in ROWS], "\t"))) == ROWS


def test_spaces_typed_after_the_separator():
    content = 'label, text\ngood,"dry, warm"\nbad, wet and cold\n'
    assert read(save("a.csv", content)) == [("dry, warm", "good"), ("wet and cold", "bad")]


def test_titles_and_guessed_encodings_are_mentioned():
    path = save("a.csv", ("Café reviews\n" + lines([("text", "label"), *ROWS])).encode("cp1252"))
    said = str(read_examples(path))
    assert "1 title row" in said and "Windows-1252" in said
    assert read_table(save("b.csv", lines(ROWS))).notes == []


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("gap", [0, 2])
def test_two_stray_quotes_swallow_no_rows(separator, order, gap):
    rows = [('"Roomy they said', "bad"), *ROWS[:gap], ('The pegs are only 6"', "bad"), *ROWS[gap:]]
    content = lines([row[::order] for row in [("text", "label"), *rows]], separator)
    assert read(save("a.csv", content)) == rows


@pytest.mark.parametrize("other_cells", ["", ",7"])
def test_lines_that_quotes_join_are_mentioned(other_cells):
    header = "text,id" if other_cells else "text"
    rows = ["A dry tent", '"Roomy they said\nThe pegs are only 6"', "A wet tent", '"Dear shop\nit leaks"']
    said = str(read_examples(save("a.csv", header + "\n" + "".join(f"{row}{other_cells}\n" for row in rows))))
    assert """2 row(s) span several lines in quotes, from '"Roomy they said'""" in said and "4 rows used" in said


def test_a_totals_row_is_not_taken_for_a_class():
    path = save("a.csv", lines([("text", "label"), *ROWS, ("Total", 6)]))
    with pytest.raises(InputError, match="Only one row has the label '6'"):
        read_examples(path).classes()
    assert read_examples(path, label_map={6: ""}).classes() == ["bad", "good"]


def test_a_byte_that_does_not_fit_the_encoding_is_shown():
    path = save("a.csv", lines(ROWS).encode() + b"A caf\xe9 tent,good\n")
    with pytest.raises(InputError, match=r"A caf\\xe9 tent.* is not utf-8"):
        read(path, encoding="utf-8")


def test_a_quoted_text_keeps_its_lines():
    rows = [*ROWS, ("Dear shop, hello\nIt leaks, sadly\nBye, Al", "bad")]
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    assert read(save("a.csv", stream.getvalue())) == rows


@pytest.mark.parametrize(
    ("form", "separator"),
    [
        ("{n} {text}", "space"),
        ("{text} {n}", "space"),
        ("{text}@{n}", "@"),
        ("{n} :: {text}", "::"),
        ("{text} __label__{n}", "__label__"),
    ],
)
def test_labels_inside_plain_lines_get_the_flag_that_splits_them(form, separator):
    rows = [(text.replace("day", "day @camp"), str(int(label == "good"))) for text, label in ROWS]
    path = save("a.txt", "".join(form.format(text=text, n=label) + "\n" for text, label in rows))
    with pytest.raises(InputError) as error:
        read(path)
    assert f"--separator '{separator}'" in str(error.value)
    assert read(path, separator=separator) == rows
    assert read(path, label_column="none")[0] == (form.format(text=rows[0][0], n=1), "")


def test_labels_that_begin_far_down_are_found():
    blank = [(f"not rated yet {number}", "") for number in range(600)]
    assert read(save("a.csv", lines([("text", "verdict"), *blank, *ROWS * 4]))) == ROWS * 4
    path = json_lines([{"text": text} for text, _ in blank] + [{"text": text, "label": y} for text, y in ROWS])
    assert read(path) == read(path, label_column="label") == ROWS
    assert read(save("b.csv", lines([("text", "label"), *blank]))) == blank


@pytest.mark.parametrize(
    "record",
    [
        lambda text, label: {"id": 7, "item": {"body": text}, "label": {"name": label}},
        lambda text, label: {"text": [text], "label": [label]},
        lambda text, label: {"conversations": [{"from": "human", "value": text}], "label": label},
        lambda text, label: {
            "messages": [
                {"role": "system", "content": "Say whether this review of a tent is good or bad."},
                {"role": "user", "content": [{"type": "text", "text": text}]},
            ],
            "label": label,
        },
        lambda text, label: [f"r{ROWS.index((text, label))}", text, label],
    ],
)
def test_nested_texts_are_found(record):
    records = [record(text, label) for text, label in ROWS]
    assert read(json_lines(records)) == read(save("a.json", json.dumps(records))) == ROWS
    assert read(save("b.json", "\n".join(map(json.dumps, records)))) == ROWS


def test_one_of_several_turns_is_picked_by_its_path():
    turns = [[{"role": "user", "content": content} for content in ("Hello there", text)] for text, _ in ROWS]
    path = json_lines({"messages": chat, "label": label} for chat, (_, label) in zip(turns, ROWS))
    with pytest.raises(InputError, match=r"messages\.user\.-1"):
        read(path)
    assert read(path, text_column="messages.user.-1") == read(path, text_column="messages.1.content") == ROWS


@pytest.mark.parametrize("odd", [{"body": "a fine tent", "label": "good"}, {"text": "a fine tent", "class": "good"}])
@pytest.mark.parametrize("repeats", [1, 100])
def test_a_row_with_other_keys_is_named(odd, repeats):
    records = [{"text": text, "label": label} for text, label in ROWS] * repeats
    with pytest.raises(InputError, match=f"Row {len(records)} has '(body|class)' but no"):
        read(json_lines([*records, odd]))


def test_splits_are_named_and_picked(tmp_path):
    parts = {"train": ROWS[:4], "test": ROWS[4:]}
    records = {name: [{"text": text, "label": label} for text, label in rows] for name, rows in parts.items()}
    columns = {name: dict(zip(("text", "label"), zip(*rows))) for name, rows in parts.items()}
    (tmp_path / "files").mkdir()
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, rows in parts.items():
            save(f"files/{name}.csv", lines([("text", "label"), *rows]))
            sheet = book.add_worksheet(name)
            for number, (text, label) in enumerate(rows):
                sheet.write_row(number + 1, 0, (text, label))
                (tmp_path / "tree" / name / label).mkdir(parents=True, exist_ok=True)
                save(f"tree/{name}/{label}/{number}.txt", text)
            sheet.write_row(0, 0, ("text", "label"))
    loaded = datasets.DatasetDict({name: datasets.Dataset.from_list(rows) for name, rows in records.items()})
    saved = [save("a.json", json.dumps({"data": records})), save("b.json", json.dumps(columns))]
    for source in *saved, "files", "tree", "book.xlsx", loaded, records:
        with pytest.raises(InputError, match=r"(train, test|test, train)\. Name one with --split"):
            read(source)
        assert sorted(read(source, split="test")) == sorted(ROWS[4:])
    assert read("a.json:test", split="train") == ROWS[4:]
    marked = [record | {"split": name} for name in parts for record in records[name]]
    assert read(marked, split="test") == ROWS[4:]
    with pytest.raises(InputError, match="no splits"):
        read(ROWS, split="test")


@pytest.mark.parametrize(
    ("source", "split", "asked"),
    [
        ("team/tents-v1.2", None, ("team/tents-v1.2", None)),
        ("team/tents:test[:100]", None, ("team/tents", "test[:100]")),
        ("team/tents:en:train[5%:9%]+test", None, ("team/tents", "en", "train[5%:9%]+test")),
        ("team/tents:en", "test", ("team/tents", "en", "test")),
    ],
)
def test_hub_names_with_dots_and_slices(monkeypatch, source, split, asked):
    def load_dataset(*names, split):
        assert (*names, split) == asked
        return ROWS if split else {"train": ROWS}

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert read(source, split=split) == ROWS
    with pytest.raises(InputError, match="No such file"):
        read("team/tents.csv")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"day": ["2023-01-09 10:00"] * 6, "message": [""] * 6}, "'message' is empty"),
        ({"description": [f"Green tent for {n}" for n in range(6)], "feedback": None}, "'description', 'feedback'"),
        ({"comment": [f"seen {n}" for n in range(6)], "story": None}, "'comment', 'story'"),
        ({"text": None, "category": list("ababab"), "fake": list("001101")}, "'category', 'fake'"),
        ({"author": [f"camper{n}" for n in range(6)], "label": list("001101")}, "holds the text"),
        ({"text": None, "class": list("ababab"), "is_fake": list("001101")}, "'class', 'is_fake'"),
    ],
)
def test_two_likely_columns_get_a_question(columns, message):
    with pytest.raises(InputError, match=message):
        read({name: column or [text for text, _ in ROWS] for name, column in columns.items()})


@pytest.mark.parametrize(
    "names", [("question", "answer"), ("prompt", "response"), ("message", "reply_text"), ("text", "text2")]
)
def test_the_other_half_of_a_pair_is_not_dropped(names):
    pairs = [((text, f"Size {number}"), label) for number, (text, label) in enumerate(ROWS)]
    path = save("a.csv", lines([(*names, "label"), *((*pair, label) for pair, label in pairs)]))
    with pytest.raises(InputError, match=f"'{names[0]}', '{names[1]}'.*--pair-column"):
        read(path)
    assert read(path, text_column=names[0], pair_column=names[1]) == pairs


@pytest.mark.parametrize("names", [("label", "true_label"), ("label", "gold"), ("class", "y_true")])
def test_a_second_column_that_claims_the_truth_gets_a_question(names):
    path = save("a.csv", lines([("text", *names), *((text, "good", label) for text, label in ROWS)]))
    with pytest.raises(InputError, match=f"'{names[0]}', '{names[1]}'"):
        read(path)
    assert read(path, label_column=names[1]) == ROWS


def test_other_columns_get_no_needless_question():
    texts, labels = zip(*ROWS)
    others = {"true_label": labels, "predicted_label": labels[::-1], "is_correct": [0, 1] * 3}
    others |= {"answer_id": [f"a{number}" for number in range(6)], "title": [f"Tent {number}" for number in range(6)]}
    assert read({"question": texts, "label": labels, **others}) == ROWS
    assert read({"question": texts, "answer": labels}) == ROWS


@pytest.mark.parametrize("form", ["Well, {}", "{}, thanks", "Dear shop, the gist: {}"])
def test_a_comma_in_every_line_is_no_separator(form):
    texts = [form.format(text) for text, _ in ROWS]
    assert read(save("a.txt", "\n".join(texts))) == [(text, "") for text in texts]


def test_words_before_a_comma_that_could_be_labels_get_a_question():
    rows = [(text.lower(), "Yes" if label == "good" else "No") for text, label in ROWS]
    path = save("a.txt", lines((row[::-1] for row in rows), ", "))
    with pytest.raises(InputError, match="--separator ','"):
        read(path)
    assert read(path, separator=",") == rows
    assert read(path, label_column="none")[0] == ("Yes, the tent kept us dry all week", "")
    for order in 1, -1:
        assert read(save("b.txt", lines((row[::order] for row in ROWS), ", "))) == ROWS


@pytest.mark.parametrize("form", ["{text},{label}", "{label},{text}", "7,{text},{label}", "7\t{label}\t{text}"])
def test_a_line_break_outside_quotes_is_named(form):
    def saved(odd):
        rows = [("text", "label"), *ROWS[:3], (odd, "good"), *ROWS[3:]]
        return save("a.csv", "\n".join(form.format(text=text, label=label) for text, label in rows))

    with pytest.raises(InputError, match=r"Row [34] has no cell for .*put quotes"):
        read(saved("Dry and\nwarm too"))
    assert read(saved('"Dry and\nwarm too"'))[3] == ("Dry and\nwarm too", "good")


def test_short_lines_that_lose_nothing_are_read():
    examples = read_examples(save("a.csv", lines([("text", "label", "note"), *ROWS, ("Not rated yet",)])))
    assert len(examples.drawn) == 6 and examples.unlabelled == 1


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:a1\nsize 12345\n", "git lfs pull"),
        ("\n<!DOCTYPE html>\n<html><body>Please sign in</body></html>\n", "web page"),
        ('<?xml version="1.0"?>\n<Error>Access denied</Error>\n', "web page"),
    ],
)
def test_what_a_failed_download_leaves_is_refused(name, content, message):
    with pytest.raises(InputError, match=message):
        read(save(name, content))


def test_web_pages_may_be_the_texts():
    rows = [(f"<html>{text}</html>", label) for text, label in ROWS]
    assert (
        read(save("a.csv", lines(rows)), text_column=1)
        == read(save("b.csv", lines([("text", "label"), *rows])))
        == rows
    )


def test_a_name_that_the_header_has_twice_gets_a_question():
    with pytest.raises(InputError, match="'label', 'label 3'"):
        read(save("a.csv", lines([("text", "label", "label"), *((*row, "bad") for row in ROWS)])))


@pytest.mark.parametrize("form", ["{label} {text}", "[{label}] {text}", "TENT:{label} {text}"])
def test_a_word_before_each_line_may_be_its_label(form):
    path = save("a.txt", "".join(form.format(text=text.lower(), label=label) + "\n" for text, label in ROWS))
    with pytest.raises(InputError, match="--separator 'space'"):
        read(path)
    assert [text for text, _ in read(path, separator="space")] == [text.lower() for text, _ in ROWS]
    assert (
        len(read(save("b.txt", "".join(f"{['buy this', 'sell that'][n % 2]} tent no. {n}x\n" for n in range(30)))))
        == 30
    )


def test_text_without_spaces_is_prose():
    rows = [{"who": f"guest {n}", "感想": f"このテントはとても軽いです{n}", "label": n % 2} for n in range(8)]
    assert read_table(rows).columns.text == "感想"


def test_columns_may_be_given_as_numbers():
    assert read(save("a.csv", lines(row[::-1] for row in ROWS)), text_column=2, label_column=1) == ROWS


@pytest.mark.parametrize("offset", [-2, -1, 0, 50])
def test_utf8_is_right_wherever_it_first_shows(monkeypatch, offset):
    monkeypatch.setattr(streams, "_SAMPLE_BYTES", 1000)
    start = "text,label\n" + "a" * (1000 + offset - len("text,label\n,1\nit")) + ",1\nit"
    assert read(save("a.csv", start + "’s dry,0\n"))[-1] == ("it’s dry", "0")


def test_parquet_bytes_times_and_class_names():
    stamps = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))
    pq.write_table(pa.table({"text": ["café tent".encode()], "at": stamps, "in": [{"at": stamps[0]}]}), "a.parquet")
    stamp = "2023-11-14 22:13:20.123456789"
    assert list(read_table("a.parquet").rows) == [{"text": "café tent", "at": stamp, "in": {"at": stamp}}]
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["good", "bad"]))
    dataset = datasets.Dataset.from_dict({"text": ["dry tent", "wet tent"], "label": [0, 1]}, features)
    dataset.to_parquet("b.parquet")
    for source in "b.parquet", dataset.with_format("torch"), dataset.with_format("numpy"):
        assert read_examples(source).indices(["bad", "good"]) == [1, 0]


def test_a_textattack_log_of_pairs():
    cell = "[[[[Premise]]]]: A dog runs.<SPLIT>[[[[Hypothesis]]]]: A [[hound]] moves."
    row = {"original_text": cell, "perturbed_text": cell, "ground_truth_output": 1, "result_type": "Successful"}
    assert read([row]) == [(("A dog runs.", "A hound moves."), "1")]


def test_a_sheet_with_a_cell_in_its_last_corner():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("text", "label"), *ROWS, ("two\r\nlines", "bad")]):
            sheet.write_row(number, 0, row)
        sheet.write("XFD1048576", "note")
    assert read("a.xlsx") == [*ROWS, ("two\r\nlines", "bad")]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.txt.gz", "a.jsonl.gz", "a.json.gz"])
def test_a_packed_endless_line_is_refused_before_its_end(name):
    # The file is cut short, so a reader that went on to the end would report that instead.
    with pytest.raises(InputError, match="the limit"):
        read(save(name, gzip.compress(b"a" * 30_000_000)[:-20]))


def test_long_cells_are_read_and_the_csv_modules_limit_stays():
    path = save("a.csv", f'text,label\n"{"a, " * 60_000}",1\n')
    script = "import csv, sys; before = csv.field_size_limit(); from unswap.data.table import read_table; "
    script += "print(len(read_table(sys.argv[1]).sample[0]['text']), csv.field_size_limit() == before)"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).split() == ["180000", "True"]
