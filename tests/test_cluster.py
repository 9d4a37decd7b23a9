import json
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from unittest.mock import MagicMock

import psutil
import pytest
import torch
from conftest import REVIEWS, TINY
from transformers import AutoModelForMaskedLM, AutoTokenizer

import unswap
from unswap.cli import _with_ray_address
from unswap.cluster import pool
from unswap.cluster.pool import _shares


@pytest.fixture
def guarded(tmp_path):
    """An environment in which no Python process can reach beyond loopback. Attempts are recorded in `tmp_path`."""
    path = [str(Path(__file__).with_name("loopback_only")), *sys.path]
    return os.environ | {"PYTHONPATH": os.pathsep.join(path), "LOOPBACK_RECORD": str(tmp_path)}


@pytest.fixture
def helper(tmp_path_factory):
    """TINY in a folder, as the guard would refuse the calling process its look at the Hub too."""
    folder = tmp_path_factory.mktemp("helper")
    for part in AutoModelForMaskedLM, AutoTokenizer:
        part.from_pretrained(TINY).save_pretrained(folder)
    return str(folder)


def start(folder, environment, *arguments):
    command = [sys.executable, "-m", "unswap", *map(str, arguments), "--ray", "--workers", "2"]
    return psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)


def refused(folder):
    return (folder / "refused").read_text() if (folder / "refused").exists() else ""


def test_the_guard_refuses_and_records(guarded, tmp_path):
    """It is given the events alone, so that nothing is sent even if it fails."""
    for event in "'socket.getaddrinfo', 'host.invalid', 80, 0, 0, 0", "'socket.connect', None, ('192.0.2.1', 80)":
        script = f"import sys; sys.audit({event})"
        assert (
            b"not loopback" in subprocess.run([sys.executable, "-c", script], env=guarded, capture_output=True).stderr
        )
    assert [line.split()[1] for line in refused(tmp_path).splitlines()] == ["host.invalid", "192.0.2.1"]


def comparable(outcomes):
    """Batch mates move a float32 score in its last digits."""
    blank = dict.fromkeys(("seconds", "margin", "probability", "adversarial_probability"))
    return sorted((replace(outcome, **blank) for outcome in outcomes), key=lambda o: (o.row, o.attack))


def test_an_audit_equals_one_process_even_if_a_worker_is_killed(victim, reviews, helper, guarded, tmp_path):
    options = {"precision": "fp32", "encoder": helper, "masked_lm": helper, "repair": "auto", "threat": "stock"}
    flags = [part for name, value in options.items() for part in ("--" + name.replace("_", "-"), value)]
    run = start(tmp_path, guarded, "audit", victim, reviews, *flags, "--attack", "deepwordbug,pwws", "--out", "run")
    first = tmp_path / "run/bare/outcomes.jsonl"
    while not (first.exists() and first.read_text()):
        assert run.poll() is None
        time.sleep(0.01)
    family = run.children(recursive=True)
    actors = [child for child in family if "UnswapWorker" in " ".join(child.cmdline())]
    listening = [c.laddr.ip for child in [run, *family] for c in child.net_connections() if c.status == "LISTEN"]
    pythons = [process.pid for process in [run, *family] if "python" in Path(process.exe()).name]
    assert len(actors) == 2 and not (tmp_path / "run/summary.json").exists()
    actors[0].kill()
    assert run.wait(300) == 0
    assert listening and all(ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)
    assert len(pythons) > 3 and all((tmp_path / f"{pid}.guarded").exists() for pid in pythons)
    assert refused(tmp_path) == ""

    spread, alone = (
        unswap.Audit.load(tmp_path / "run"),
        unswap.audit(victim, reviews, attacks=["deepwordbug", "pwws"], **options),
    )
    assert comparable(spread.outcomes) == comparable(alone.outcomes) and spread.wins
    assert comparable(spread.bare.outcomes) == comparable(alone.bare.outcomes)
    assert len((tmp_path / "run/outcomes.jsonl").read_text().splitlines()) == len(alone.outcomes) == 3 * len(REVIEWS)


DEFENDED_MODULE = """
from dataclasses import dataclass
import unswap

def guard(texts):
    return [[1, 2 * ("great" in text.split()) - len(text) / 1000] for text in texts]

@dataclass(frozen=True)
class StepUp(unswap.Defense):
    kind = "step-up"

    def rewrite(self, texts):
        return [text.replace("great", "superb").replace("good", "great") for text in texts]

model = unswap.defend(guard, StepUp())
"""


@pytest.mark.download
def test_workers_apply_a_modules_own_defense_once(helper, guarded, tmp_path):
    """Only with the defense applied once does "good" reach the guard as "great"."""
    (tmp_path / "stepping.py").write_text(DEFENDED_MODULE)
    (tmp_path / "rows.csv").write_text("text,label\n" + "a great story,1\na good story,1\n" * 4)
    options = "--attack", "deepwordbug", "--encoder", helper, "--masked-lm", helper, "--out", "run"
    run = start(tmp_path, guarded, "audit", "stepping:model", "rows.csv", *options)
    assert run.wait(300) == 0 and refused(tmp_path) == ""
    result = unswap.Audit.load(tmp_path / "run")
    for own, deciding in (result.bare, "great"), (result, "good"):
        edited = [edit.old for win in own.wins if win.attack == "deepwordbug" for edit in win.edits]
        assert edited == [deciding] * 4


@pytest.mark.download
def test_repair_keeps_the_order_of_rows(helper, guarded, tmp_path):
    texts = [f"{number}: " + text.replace("e", "\u0435", number % 3) for number, (text, _) in enumerate(REVIEWS * 40)]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    run = start(
        tmp_path, guarded, "repair", "in.txt", "--masked-lm", helper, "--precision", "fp32", "--out", "out.jsonl"
    )
    assert run.wait(300) == 0 and refused(tmp_path) == ""
    found = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row["column 1"] for row in found] == texts
    assert [row["repaired_text"] for row in found] == list(
        map(str, unswap.AutoRepair(model=helper, precision="fp32")(texts))
    )


def test_workers_fit_the_cluster():
    big, lean, gpu = {"CPU": 16, "memory": 64e9}, {"CPU": 16, "memory": 10e9}, {"CPU": 16, "GPU": 4, "memory": 64e9}
    assert _shares([big, big], None, True) == (32, 1, 0)
    assert _shares([lean], None, True) == (4, 4, 0)
    assert _shares([big, big], 3, True) == (3, 8, 0)
    assert _shares([big, gpu], None, True) == (4, 4, 1)
    assert _shares([gpu], None, False) == (16, 1, 0)
    with pytest.raises(unswap.InputError, match="4 GPUs"):
        _shares([gpu], 5, True)


@pytest.mark.parametrize(("is_built", "expected"), [(False, (4, 0)), (True, (1, 1))])
def test_a_gpu_counts_only_if_torch_can_use_it(is_built, expected, monkeypatch):
    """Ray counts Apple Silicon as one GPU. No Ray is started here."""
    ray = MagicMock()
    ray.nodes.return_value = [{"Alive": True, "Resources": {"CPU": 4, "GPU": 1, "memory": 16e9}}]
    monkeypatch.setattr(pool, "connected", lambda _: nullcontext(ray))
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    with pool.workers("local", dict, count=None, device=None) as started:
        assert (len(started.actors), ray.remote.call_args.kwargs["num_gpus"]) == expected


def test_the_address_may_be_left_out():
    assert _with_ray_address(["--ray", "model", "--ray", "head:6379", "--ray"]) == [
        *("--ray=local", "model", "--ray", "head:6379", "--ray=local")
    ]
