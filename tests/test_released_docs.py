"""What the docs of release 0.2.0 told people to run still runs."""

import subprocess
import sys

import pytest
from pages import PAGES, ROOT, check_parses, command_lines, programs, set_up_tiny_clone

RELEASED = ROOT / "tests/stored/0.2.0/docs.md"

# Importing torch takes longer than the programs do, so they share one process.
RUN_EACH = """
import runpy, sys
for script in sys.argv[1:]:
    runpy.run_path(script, run_name="__main__")
    print("finished", script)
"""


@pytest.mark.parametrize("line", sorted(set(command_lines(RELEASED))))
def test_commands_still_parse(line):
    check_parses(line)


def test_programs_still_run(victim, tmp_path):
    run_by_todays_docs = {program.code for page in PAGES for program in programs(page)}
    scripts = []
    for number, program in enumerate(programs(RELEASED)):
        if program.code not in run_by_todays_docs:
            scripts.append(f"program_{number}.py")
            (tmp_path / scripts[-1]).write_text(program.code)

    environment = set_up_tiny_clone(tmp_path, victim)
    command = [sys.executable, "-c", RUN_EACH, *scripts]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert f"finished {scripts[-1]}" in ran.stdout
