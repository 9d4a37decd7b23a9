import csv
import gzip
import io
import json
import tempfile
from pathlib import Path

import datasets
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from unswap import InputError
from unswap.data.examples import read_examples
from unswap.data.labels import check_label_order
from unswap.data.layout import Layout
from unswap.data.table import read_table
from unswap.data.write import write_rows

ROWS = [
    ("Fine, thanks; see you at the café", "ham"),
    ('WIN £500 "cash" now', "spam"),
    ("NA", "ham"),
    ("007", "spam"),
    ("two lines\nof text", "ham"),
    ("it’s | free | today", "spam"),
]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])


def saved(rows=ROWS, header=("text", "label"), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows([header, *rows] if header else rows)
    return stream.getvalue()


def read(source, **layout):
    return [(example.text, example.label) for example in read_examples(source, Layout(**layout)).drawn]


def file(folder, name, content):
    path = Path(folder, name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


FILES = {
    "plain.csv": saved(),
    "UPPER.CSV": saved(header=(" Text", "LABEL ")),
    "semicolons.csv": saved(delimiter=";"),
    "pipes.csv": saved(delimiter="|", header=None),
    "tabs.tsv": saved(delimiter="\t"),
    "excel_unicode.txt": saved(delimiter="\t").encode("utf-16"),
    "bom.csv": saved().encode("utf-8-sig"),
    "windows.csv": saved(delimiter=";").encode("cp1252"),
    "old_mac.csv": saved(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "hint.csv": "sep=;\n" + saved(delimiter=";"),
    "headless.csv": saved(header=None),
    "label_first.csv": saved([row[::-1] for row in ROWS], None),
    "title.csv": "Export of messages\nMade: Monday, 9:00\n\n" + saved(),
    "padded_title.csv": "Export,\n,\n" + saved(header=("Nachricht", "Art")),
    "gaps.csv": saved([ROWS[0], (), ("", ""), *ROWS[1:], ()]),
    "kaggle.csv": saved([(label, text, "", "") for text, label in ROWS], ("v1", "v2", "", "")),
    "headline.csv": saved([row[::-1] for row in ROWS], ("Sentiment", "Headline")),
    "indexed.csv": FRAME.rename(columns={"text": "words", "label": "kind"}).to_csv(),
    "joined.csv": saved(ROWS[:3]) + saved(ROWS[3:]),
    "zipped.csv.gz": gzip.compress(saved().encode()),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True) + "\n\n",
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lines.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "wrapped.json": json.dumps({"version": 1, "data": FRAME.to_dict("records")}, indent=1),
    **{f"{form}.json": FRAME.to_json(orient=form) for form in ("records", "columns", "split", "index")},
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_saved_form_reads_the_same(tmp_path, name):
    assert read(file(tmp_path, name, FILES[name])) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding", "plain"),
    [("it’s “ok” café", "mac-roman", 1), ("очень хороший фильм", "cp1251", 1), ("£5 off", "cp1252", 9000)],
)
def test_older_encodings_even_when_they_show_late(tmp_path, text, encoding, plain):
    rows = [("some plain words come first", "ham")] * plain + [(text, "spam")]
    assert read(file(tmp_path, "a.csv", saved(rows).encode(encoding)))[-1] == rows[-1]


def test_a_spreadsheet_with_a_title_and_numbers(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 1, "Messages")
        for number, row in enumerate([("Message", "Class"), *((text, float(y == "spam")) for text, y in ROWS)], 2):
            sheet.write_row(number, 1, row)
        book.add_worksheet("empty")
    assert read(tmp_path / "book.xlsx") == [(text, str(int(label == "spam"))) for text, label in ROWS]


def test_a_folder_for_each_class(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        file(tmp_path / label, f"{number}.txt", text + "\n")
    file(tmp_path / "ham", ".DS_Store", b"\0\1")
    assert sorted(read(tmp_path)) == sorted(ROWS)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "__label__a one, two\n__label__b three\n", [("one, two", "a"), ("three", "b")]),
        ("a.txt", 'one, two\n"three", four\n', [("one, two", ""), ('"three", four', "")]),
        ("a.csv", 'text\none, two\n"three, four"\n', [("one, two", ""), ("three, four", "")]),
        ("a.csv", 'label, text\n1, "a, b"\n0, c\n', [("a, b", "1"), ("c", "0")]),
        ("a.tsv", 'text\tlabel\n"open\t1\n"so" it is\t0\n', [('"open', "1"), ('"so" it is', "0")]),
        ("a.csv", "a bug here,comment\nso it goes,issue\nand more,comment\n", 3),
        ("a.csv", "premise,hypothesis,label\na b,c d,1\n", [(("a b", "c d"), "1")]),
    ],
)
def test_particular_files(tmp_path, name, content, expected):
    found = read(file(tmp_path, name, content))
    assert (len(found) if isinstance(expected, int) else found) == expected


def test_python_objects_and_hub_names(monkeypatch, tmp_path):
    dataset = datasets.Dataset.from_pandas(FRAME)
    for source in ROWS, FRAME, FRAME.to_dict("records"), FRAME.to_dict("list"), dataset:
        assert read(source) == ROWS
    encoded = dataset.class_encode_column("label")
    assert read_examples(encoded).indices(["SPAM", "HAM"]) == [1, 0] * 3
    monkeypatch.chdir(tmp_path)
    splits = {"train": dataset.select([0]), "test": dataset}
    monkeypatch.setattr(datasets, "load_dataset", lambda name, split: splits[split] if split else splits)
    assert read("team/messages:test") == ROWS
    with pytest.raises(InputError, match="team/messages:test"):
        read("team/messages")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text,label\nfine,1\noh, no,0\n", "Row 1 has 3 cells"),
        ("a.csv", "subject,note,label\na b,c d,1\ne f,g h,0\n", "--text-column"),
        ("a.csv", "text,class,category\na b,1,x\nc d,0,y\n", "--label-column"),
        ("a.csv", "text,label\na,-1\nb,1\n", "--label-map"),
        ("a.jsonl", '{"text": "a"}\n{oops\n', "Line 2"),
        ("a.csv.gz", b"not gzip", "Cannot read"),
        ("a.xlsx", b"not a workbook", "Cannot read"),
        ("a.parquet", b"not parquet", "Cannot read"),
        ("a.csv", f"text,label\n{'a ' * 100_001},1\n", "the limit is"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_their_fault(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(file(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "content"), [("a.jsonl", '{"text": "a", "label": [0, 1]}\n'), ("a.txt", "__label__a __label__b both\n")]
)
def test_several_labels_are_not_one_class(tmp_path, name, content):
    with pytest.raises(InputError, match="several labels"):
        read_examples(file(tmp_path, name, content)).indices(["a", "b"])


@pytest.mark.parametrize(
    ("values", "label_map"),
    [
        (["Ham", " SPAM"], None),
        ([0, 1], None),
        (["0.0", "1,0"], None),
        ([False, True], None),
        (["ok", -1], {"OK": 0, -1: "spam"}),
    ],
)
def test_labels_map_to_the_model(values, label_map):
    rows = [{"text": "a", "label": value} for value in values]
    assert read_examples(rows, label_map=label_map).indices(["ham", "spam"]) == [0, 1]


def test_unlabelled_rows_are_counted_and_keep_their_numbers():
    examples = read_examples([("a", -1), ("b", 0), ("c", None), ("d", 1), ("e", " ")])
    assert ([example.row for example in examples.drawn], examples.unlabelled) == ([1, 3], 3)
    assert examples.indices(["x", "y"]) == [0, 1]
    assert read_examples([("a", "NA"), ("b", "skip"), ("c", "1E+00")], label_map={"skip": ""}).indices("xy") == [1]
    for labels in ["x", "y", "z"], ["-1", "0", "1"]:
        with pytest.raises(InputError, match="could be a class"):
            examples.indices(labels)
    with pytest.raises(InputError, match="'1', '2' do not number"):
        read_examples([("a", 1), ("b", 2)]).indices(["x", "y"])


def test_a_far_better_label_order_is_named():
    truth, raw = [0, 1, 2] * 5, list("012" * 5)
    check_label_order(truth, [0, 1, 2] * 3 + [1, 0, 2] * 2, "abc", raw)
    with pytest.raises(InputError, match="'0=b,1=a,2=c'"):
        check_label_order(truth, [1, 0, 2] * 5, "abc", raw)


def test_samples_are_seeded_and_nested():
    rows = [(f"text {number}", number % 2) for number in range(500)]
    small, large, other = (
        {e.row for e in read_examples(rows, n=n, seed=s).drawn} for n, s in [(9, 1), (50, 1), (9, 2)]
    )
    assert len(small) == 9 and small < large and small != other and max(large) > 250


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_unicode_survives_a_csv(texts, separator, encoding):
    rows = [(text, str(number % 2)) for number, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        assert read(file(folder, "a.csv", saved(rows, delimiter=separator).encode(encoding))) == rows


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".jsonl.gz"])
def test_written_text_is_never_a_formula(tmp_path, ending):
    rows = [{"text": "=1+1", "n": "-1"}, {"text": "café\u2028\x9b", "n": "2"}]
    write_rows(tmp_path / f"a{ending}", ["text", "n"], rows)
    rows[0]["text"] = "'=1+1" if ending.endswith("sv") else "=1+1"
    assert list(read_table(tmp_path / f"a{ending}", labelled=False).rows) == rows
