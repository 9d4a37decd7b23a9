import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from conftest import REVIEWS, TINY, keywords
from typer.main import get_command

import unswap
from unswap.attacks import ATTACKS
from unswap.cli import app

ROOT = Path(__file__).parents[1]
QUICK = ("--attack", "deepwordbug", "--threat", "stock")


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.mark.download
def test_the_readmes_audit_on_the_real_models(command, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    arguments = shlex.split(re.search(r"unswap (audit .*--repair auto)", (ROOT / "README.md").read_text())[1])
    code, out, _ = command(*arguments, "-n", 3)
    (summary,) = (json.loads(path.read_text()) for path in tmp_path.glob("runs/*/summary.json"))
    assert code == 0 and "through auto" in out and summary["examples"] == 3
    assert summary["bare"]["robust_accuracy"] < summary["bare"]["clean_accuracy"]


def test_help_and_bad_input_do_not_load_torch(reviews):
    script = """if True:
        import sys
        from unswap.cli import main
        for arguments in ["--help"], ["audit", "m", "absent.csv"], ["audit", "m", sys.argv[1], "--text-column", "x"]:
            try:
                main(arguments)
            except SystemExit as stopped:
                print(stopped.code, "torch" in sys.modules, file=sys.stderr)"""
    found = subprocess.run([sys.executable, "-c", script, reviews], capture_output=True, text=True).stderr.splitlines()
    assert found[::2] == ["0 False", "2 False", "2 False"] and "'text', 'label'" in found[3]


BAD_OPTIONS = {
    "--attack nope": "Unknown attack 'nope'. Choose from: textfooler,",
    "--attack decoy": "The attack 'decoy' is for a defended model. Add --repair.",
    "--threat x": "Unknown threat 'x'. Choose from: natural,",
    "--max-changed 20": "--max-changed is a share above 0 and up to 1, not 20.0.",
    "-n 0": "-n, the size of the sample, must be at least 1, not 0.",
    "-n 5 --all": "Give either -n or --all.",
    "--fail-under 40": "--fail-under is a share from 0 to 1, such as 0.4, not 40.",
    "--target x": "The model has no label 'x'; it has negative, positive.",
    "--only-label y": "The model has no label 'y'; it has negative, positive.",
    "--precision int4": "Unknown precision 'int4'.",
    "--device tpu": "Cannot use the device 'tpu'",
    "--language xx": "Unknown language 'xx'.",
    "--lexicon absent": "the lexicon absent",
    "--baseline absent": "absent is not a finished run",
    "--repair nope": "Unknown repair 'nope'.",
    "--every 8": "--every is a setting of a repair.",
    "--max-edits 1": "--max-edits is a setting of a repair.",
    "--repair-precision fp32": "--repair-precision is a setting of a repair.",
    "--labels a,b,c": "--labels has 3 names",
    "--label-map x": "--label-map needs pairs like 'ham=0,spam=1', not 'x'.",
    "--output logits": "--output says what a function returns",
    "--timeout 0": "--timeout is a number of seconds above 0, not 0.0.",
    "--text-column x": "--text-column 'x' does not name one column.",
    "--split dev": "The data has no splits, so 'dev' cannot be picked.",
    "--encoding klingon": "unknown encoding: klingon",
}


@pytest.mark.parametrize(("option", "message"), BAD_OPTIONS.items(), ids=BAD_OPTIONS)
def test_a_bad_option_gets_its_own_message_and_exit_code_2(command, victim, reviews, option, message):
    code, out, err = command("audit", victim, reviews, *option.split())
    last_line = err.splitlines()[-1]
    assert (code, out) == (2, "")
    assert last_line.startswith("Error: ") and message in last_line
    assert "Traceback" not in err and "In Python" not in err


def test_the_help_names_only_attacks_that_exist():
    (option,) = (option for option in get_command(app).commands["audit"].params if option.name == "attack")
    listed = re.search(r"suite: (.*)\. Repeatable", option.help)[1]
    names = re.split(r", and for a guard also |, and against a repair also | or |, ", listed)
    assert set(names) == set(ATTACKS)


@pytest.mark.download
def test_saved_defenses_can_be_named_as_the_repair(command, reviews, tmp_path, monkeypatch):
    saved = tmp_path / "saved"
    unswap.save(unswap.defend(keywords, unswap.MaskDefense(model=TINY, n=0)), saved)
    code, out, _ = command("audit", "conftest:keywords", reviews, *QUICK, "--repair", saved, "-n", 2, "--encoder", TINY)
    assert code == 0 and "through mask-defense" in out

    routes = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: routes.extend(server.config.app.openapi()["paths"]))
    unswap.serve(keywords, repair=saved, port=0)
    assert {"/predict", "/repair"} <= set(routes)


def test_gates_and_comparisons(command, reviews, tmp_path):
    (tmp_path / "guards.py").write_text(
        "from conftest import REVIEWS, keywords as weak\n"
        "from rapidfuzz.distance import Levenshtein\n"
        "def strong(texts):\n"
        "    return [min(REVIEWS, key=lambda row: Levenshtein.distance(text, row[0]))[1] for text in texts]\n"
        "def broken(texts):\n"
        "    raise OSError\n"
    )
    code, out, err = command("audit", "guards:strong", reviews, *QUICK, "--out", "a", "--fail-under", 0.9)
    assert code == 0 and "text from 'text', labels from 'label'" in err and "Accuracy under attack" in out
    assert command("audit", "guards:weak", reviews, *QUICK, "--out", "b", "--fail-under", 0.9)[0] == 1
    assert command("audit", "guards:weak", reviews, *QUICK, "--out", "b", "--baseline", "a")[0] == 1
    assert command("audit", "guards:strong", reviews, *QUICK, "--out", "a", "--baseline", "b")[0] == 0
    assert command("audit", "guards:weak", reviews, *QUICK, "-n", 5, "--baseline", "a")[0] == 2
    assert command("audit", "guards:broken", reviews, *QUICK, "--labels", "negative,positive")[0] == 3
    assert "worse" in command("report", "a", "b")[1] and "better" in command("report", "b", "a")[1]
    assert command("report", "a", "b", "--out", "pr.md")[0] == 0
    assert "| 0 | 18 | 0 | worse" in (tmp_path / "pr.md").read_text()


def test_exports_feed_repair(command, victim, reviews, tmp_path):
    command("audit", victim, reviews, *QUICK, "--out", "run")
    wins = sorted(unswap.Audit.load("run").wins, key=lambda win: win.row)
    assert command("export", "run", "--as", "textattack", "--out", "log.csv")[0] == 0
    assert (
        command(
            "repair", "log.csv", "--method", "mask-defense", "--masked-lm", TINY, "--max-edits", 0, "--out", "log.jsonl"
        )[0]
        == 0
    )
    successes = [row for row in lines("log.jsonl") if row["result_type"] == "Successful"]
    assert [row["repaired_text"] for row in successes] == [win.adversarial_text for win in wins] != []
    assert all("[[" in row["perturbed_text"] and float(row["perturbed_score"]) > 0.5 for row in successes)


@pytest.mark.download
def test_repair_keeps_every_row_and_never_its_input(command, tmp_path, monkeypatch):
    rows = [{"id": 7, "text": "The  Flick was tedi\u043eus!", "tags": ["a"]}, {"id": 8, "text": None, "extra": 1}]
    content = "".join(json.dumps(row) + "\n" for row in rows)
    (tmp_path / "in.jsonl").write_text(content)
    (tmp_path / "link.jsonl").symlink_to("in.jsonl")
    for out in "in.jsonl", "link.jsonl":
        assert command("repair", "in.jsonl", "--masked-lm", TINY, "--out", out)[0] == 2
    assert command("repair", "in.jsonl", "--masked-lm", TINY, "--out", "out.jsonl")[0] == 0
    found = lines("out.jsonl")
    assert (tmp_path / "in.jsonl").read_text() == content and found[0]["edits"]
    assert [{k: v for k, v in row.items() if k not in ("repaired_text", "edits", "suspicion")} for row in found] == rows
    assert command("repair", "out.jsonl", "--masked-lm", TINY, "--out", "again.jsonl")[0] == 2
    assert not list(tmp_path.glob("*again*"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("The  Flick was tedi\u043eus!\r\n\r\n".encode())))
    assert command("repair", "-", "--masked-lm", TINY)[1] == found[0]["repaired_text"] + "\n\n"


class Shout:
    def __call__(self, texts):
        return [unswap.Repaired(text.upper(), []) for text in texts]


def test_python_repairs_a_file_and_never_its_input(tmp_path):
    source = tmp_path / "in.json"
    source.write_text(json.dumps({"test": [{"id": 7, "note": "a dry tent"}]}))
    unswap.repair_file(source, tmp_path / "out.jsonl", method=Shout(), text_column="note", split="test")
    added = {"repaired_text": "A DRY TENT", "edits": [], "suspicion": None}
    assert lines(tmp_path / "out.jsonl") == [{"id": 7, "note": "a dry tent", **added}]
    with pytest.raises(unswap.InputError, match="never overwritten"):
        unswap.repair_file(f"{source}:test", source, method=Shout())
    with pytest.raises(unswap.InputError, match=r"--every is a setting of a repair.*every="):
        unswap.repair_file(source, tmp_path / "other.jsonl", method=Shout(), split="test", every=8)


def test_analyses(command, victim, reviews, tmp_path):
    assert command("analyze", "landscape", victim, victim, reviews, "--size", 3, "-n", 36)[0] == 0
    first, second = json.loads((tmp_path / "landscape.png.json").read_text())["losses"].values()
    logits = torch.tensor(unswap.load(victim).logits([text for text, _ in REVIEWS]))
    clean = torch.nn.functional.cross_entropy(logits, torch.tensor([int(y == "positive") for _, y in REVIEWS]))
    assert first == second and first[1][1] == pytest.approx(clean.item(), abs=1e-5) and first[0][0] > first[1][1]

    assert command("analyze", "drift", victim, reviews, "--reference", victim, "-n", 8)[0] == 0
    (distances,) = json.loads((tmp_path / "drift.png.json").read_text())["distances"].values()
    assert len(distances) == 4 and min(distances) > 0
    assert distances == pytest.approx(next(iter(unswap.feature_drift(victim, reviews, n=8).distances.values())))
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("landscape.png", "drift.png"))
