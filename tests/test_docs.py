import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from unswap.cli import _with_ray_address, app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", *sorted(ROOT.glob("docs/*.md"))]
SNIPPETS = {p.name: code for p in PAGES if (code := "\n".join(re.findall(r"```python\n(.*?)```", p.read_text(), re.S)))}
BLOCKS = "".join(block for page in PAGES for block in re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.S | re.M))
COMMANDS = sorted(set(re.findall(r"(?:^|[/ ])unswap ([a-z][^\n|&#>\"]*)", BLOCKS, re.M)))


@pytest.mark.parametrize("page", SNIPPETS)
def test_python_snippets_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(SNIPPETS[page], names)
    assert "unswap" in names


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_parse(line):
    command, arguments = get_command(app), _with_ray_address(shlex.split(line))
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    assert command.make_context("unswap", arguments).params


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                page,
                anchor,
            )
