"""What is written reads back the same, and a failed write leaves nothing behind."""

import io
import json
import subprocess
import sys

import pytest
from conftest import REVIEWS

from unswap.cli.repair import _print
from unswap.data.table import read_table
from unswap.data.write import write_rows
from unswap.files import replacing

TEXTS = ["@ann see this", "=1+1", "- a list", "'@quoted'", "''+2 points", "'tis fine", " +1 more", "<r>a & b</r>"]


def texts_in(path):
    return [row["text"] for row in read_table(path).rows]


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".csv.gz", ".xlsx", ".jsonl"])
def test_exported_texts_read_back_the_same(tmp_path, ending):
    write_rows(tmp_path / f"a{ending}", ["text", "label"], [{"text": text, "label": "x"} for text in TEXTS])
    assert texts_in(tmp_path / f"a{ending}") == TEXTS


@pytest.mark.parametrize(
    "content", [b"text,label\n'@ann' she wrote,x\n", b"text,label\r\n'@ann' she wrote,x\r\n@bo,y\r\n"]
)
def test_a_users_own_apostrophe_stays(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    assert texts_in(tmp_path / "a.csv")[0] == "'@ann' she wrote"


def test_a_long_id_stays_whole_in_a_sheet(tmp_path):
    write_rows(tmp_path / "a.xlsx", ["id", "n", "text"], [{"id": 2**62 + 1, "n": 12, "text": "a b"}])
    assert list(read_table(tmp_path / "a.xlsx").rows) == [{"id": str(2**62 + 1), "n": 12, "text": "a b"}]


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".jsonl", ".json"])
def test_half_an_emoji_is_written_as_its_escape(tmp_path, ending):
    write_rows(tmp_path / f"a{ending}", ["text", "label"], [{"text": "so \ud83d", "label": "x"}])
    assert texts_in(tmp_path / f"a{ending}") == ["so \ud83d" if "json" in ending else "so \\ud83d"]


@pytest.mark.download
def test_half_an_emoji_passes_through_an_audit_and_its_exports(command, tmp_path):
    write_rows(tmp_path / "a.jsonl", [], [{"text": f"{text} \ud83d", "label": label} for text, label in REVIEWS[:12]])
    assert command("audit", "conftest:keywords", "a.jsonl", "--attack", "deepwordbug", "--out", "run")[0] == 0
    for options in [], ["--out", "a.md"], ["--out", "a.html"]:
        assert command("report", "run", *options)[0] == 0
    assert command("export", "run", "--out", "wins.jsonl")[0] == 0
    assert {text[-1] for text in texts_in(tmp_path / "wins.jsonl")} == {"\ud83d"}


def test_redirected_output_is_utf8_whatever_the_code_page(monkeypatch):
    sink = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(sink, "cp1252", "backslashreplace", write_through=True))
    _print(iter([{"text": "café 😀 \ud83d"}]), plain=False)
    assert json.loads(sink.getvalue().decode()) == {"text": "café 😀 \ud83d"}


FULL_DISK = """
import resource, sys
from pathlib import Path
from unswap.data.write import write_rows
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
try:
    write_rows(Path(sys.argv[1]), ["text"], [{"text": "a few words"}] * int(sys.argv[2]))
except OSError as error:
    print(error.strerror)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
@pytest.mark.parametrize("rows", ["1", "5000"])
def test_a_full_disk_is_one_oserror_and_leaves_nothing(tmp_path, rows):
    done = subprocess.run([sys.executable, "-c", FULL_DISK, tmp_path / "a.xlsx", rows], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("File too large\n", "")
    assert not list(tmp_path.iterdir())


KILLED = """
import os, sys
from pathlib import Path
from unswap.files import replacing
with replacing(Path(sys.argv[1])) as scratch:
    scratch.write_text("private")
    os._exit(1)
"""


def test_the_next_write_clears_a_killed_one_but_not_a_running_one(tmp_path):
    with replacing(tmp_path / "running.txt") as running:
        running.write_text("kept")
        subprocess.run([sys.executable, "-c", KILLED, tmp_path / "killed.txt"])
        assert list(tmp_path.rglob("killed.txt"))
        write_rows(tmp_path / "next.jsonl", ["text"], [{"text": "a"}])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["next.jsonl", "running.txt"]
    assert (tmp_path / "running.txt").read_text() == "kept"
