"""The tutorial's commands, run by a shell as they are written, on tiny models."""

import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from pages import ROOT, blocks, set_up_tiny_clone, shows

PORT = "8080"
MERGED_OUTPUT = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}


def without_figures(text):
    """A tiny model has other figures, and with them other widths of table. Its labels are in lower case."""
    text = re.sub(r"\d+(\.\d+)?(e-\d+)?", "0", text)
    return re.sub("─+", "─", text).lower()


def documented_exit_code(block):
    stated = re.search(r"The exit code is (\d)", block.prose)
    return int(stated[1]) if stated else 0


@contextmanager
def serving(block, folder, environment):
    """Start the server on a port that the system picks, and yield that port."""
    script = "exec " + block.code.replace(PORT, "0")
    with subprocess.Popen(["bash", "-c", script], cwd=folder, env=environment, **MERGED_OUTPUT) as server:
        try:
            announced = server.stdout.readline()
            assert shows(without_figures(block.output), without_figures(announced)), announced
            port = announced.strip().rpartition(":")[2]
            wait_for_health = ["curl", "-sf", "--retry", "30", "--retry-connrefused", "--retry-delay", "1"]
            subprocess.run([*wait_for_health, f"http://127.0.0.1:{port}/health"], env=environment, check=True)
            yield port
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_tutorial_runs_and_prints_what_it_shows(victim, tmp_path):
    environment = set_up_tiny_clone(tmp_path, victim)
    port = None
    with ExitStack() as stack:
        for block in blocks(ROOT / "docs/tutorial.md"):
            if block.code.startswith("unswap serve"):
                port = stack.enter_context(serving(block, tmp_path, environment))
                continue
            if PORT in block.code:
                assert port, "a request must go to the server that this test started"
            script = block.code.replace(PORT, str(port))
            ran = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, **MERGED_OUTPUT)
            assert ran.returncode == documented_exit_code(block), ran.stdout
            assert shows(without_figures(block.output), without_figures(ran.stdout)), ran.stdout
    assert port
    assert (tmp_path / "runs/before/report.html").exists()
