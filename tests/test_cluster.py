import json
import subprocess
import sys
import time
from dataclasses import replace
from ipaddress import ip_address

import psutil
import pytest
from conftest import REVIEWS, TINY

import unswap
from unswap.cli import _with_ray_address
from unswap.cluster import _shares


def start(folder, *arguments):
    command = [sys.executable, "-m", "unswap", *map(str, arguments), "--ray", "--workers", "2"]
    return psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)


def comparable(outcomes):
    """Batch mates move a float32 score in its last digits."""
    blank = dict.fromkeys(("seconds", "margin", "probability", "adversarial_probability"))
    return sorted((replace(outcome, **blank) for outcome in outcomes), key=lambda o: (o.row, o.attack))


def test_an_audit_equals_one_process_even_if_a_worker_is_killed(victim, reviews, tmp_path):
    options = {"precision": "fp32", "encoder": TINY, "masked_lm": TINY, "repair": "auto", "threat": "stock"}
    flags = [part for name, value in options.items() for part in ("--" + name.replace("_", "-"), value)]
    run = start(tmp_path, "audit", victim, reviews, *flags, "--attack", "deepwordbug,pwws", "--out", "run")
    first = tmp_path / "run/bare/outcomes.jsonl"
    while not (first.exists() and first.read_text()):
        assert run.poll() is None
        time.sleep(0.01)
    family = run.children(recursive=True)
    actors = [child for child in family if "UnswapWorker" in " ".join(child.cmdline())]
    listening = [c.laddr.ip for child in [run, *family] for c in child.net_connections() if c.status == "LISTEN"]
    assert len(actors) == 2 and not (tmp_path / "run/summary.json").exists()
    actors[0].kill()
    assert run.wait(300) == 0
    assert listening and all(ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)

    spread, alone = (
        unswap.Audit.load(tmp_path / "run"),
        unswap.audit(victim, reviews, attacks=["deepwordbug", "pwws"], **options),
    )
    assert comparable(spread.outcomes) == comparable(alone.outcomes) and spread.wins
    assert comparable(spread.bare.outcomes) == comparable(alone.bare.outcomes)
    assert len((tmp_path / "run/outcomes.jsonl").read_text().splitlines()) == len(alone.outcomes) == 3 * len(REVIEWS)


def test_repair_keeps_the_order_of_rows(tmp_path):
    texts = [f"{number}: " + text.replace("e", "\u0435", number % 3) for number, (text, _) in enumerate(REVIEWS * 40)]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    run = start(tmp_path, "repair", "in.txt", "--masked-lm", TINY, "--precision", "fp32", "--out", "out.jsonl")
    assert run.wait(300) == 0
    found = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row["column 1"] for row in found] == texts
    assert [row["repaired_text"] for row in found] == list(
        map(str, unswap.AutoRepair(model=TINY, precision="fp32")(texts))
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


def test_the_address_may_be_left_out():
    assert _with_ray_address(["--ray", "model", "--ray", "head:6379", "--ray"]) == [
        *("--ray=local", "model", "--ray", "head:6379", "--ray=local")
    ]
