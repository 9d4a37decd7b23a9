"""Read the programs, commands and printed output that a page of the manual shows."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from conftest import TINY
from transformers.utils import cached_file
from typer.main import get_command

from unswap.cli import _with_ray_address, app
from unswap.language.english.language import ENGLISH

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md", *sorted(ROOT.glob("docs/*.md"))]
SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LEFT_OUT = "..."

_BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?(?P<prose>.*?)(?=^```|\Z)",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    output: str | None  # from the `text` block that follows it
    prose: str  # up to the next block


def blocks(page):
    return [Block(**found.groupdict()) for found in _BLOCK.finditer(page.read_text(encoding="utf-8"))]


def programs(page):
    return [block for block in blocks(page) if block.language == "python"]


def command_lines(page):
    """What follows `unswap` in each of the page's shell commands."""
    shell = "".join(block.code for block in blocks(page) if block.language not in ("python", "text"))
    return re.findall(r"(?:^|[/ \"])unswap ([a-z][^\n|&#>\"]*)", shell.replace("\\\n", ""), re.MULTILINE)


def check_parses(line):
    """Raise if the command, an option or a value is unknown, or if an argument is missing."""
    command = get_command(app)
    arguments = _with_ray_address(shlex.split(line))
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    command.make_context("unswap", arguments)


def shows(documented, printed):
    """Whether `printed` is the documented output, apart from spacing. A line of three dots stands for anything."""
    parts = re.split(rf"^{re.escape(LEFT_OUT)}$", documented, flags=re.MULTILINE)
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in parts)
    return re.fullmatch(pattern, " ".join(printed.split())) is not None


def set_up_tiny_clone(folder, victim):
    """Give `folder` the examples, and tiny models under the Hub names that the docs use. A folder wins over the Hub.

    Returns the environment for a process that runs there. In this process, the tiny models would stay cached by name.
    """
    shutil.copytree(ROOT / "examples", folder / "examples")
    tiny = Path(cached_file(TINY, "config.json")).parent
    for name, stand_in in {SENTIMENT_MODEL: victim, ENGLISH.masked_lm: tiny, ENGLISH.encoder: tiny}.items():
        shutil.copytree(stand_in, folder / name)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1", "no_proxy": "127.0.0.1"}
