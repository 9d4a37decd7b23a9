"""The manual says what the code does."""

import inspect
import re
import runpy
import shutil
import tomllib

import pytest
from pages import PAGES, ROOT, SENTIMENT_MODEL, check_parses, command_lines, programs, shows

import unswap

SOURCE = ROOT / "src/unswap"
COMMANDS = sorted({line for page in PAGES for line in command_lines(page)})


def table_rows(page, heading):
    """The cells of every table under a heading, without the header rows."""
    section = (ROOT / page).read_text(encoding="utf-8").split(f"{heading}\n")[1].split("\n#")[0]
    bodies = re.findall(r"^\|---.*\n((?:\|.*\n)+)", section, re.MULTILINE)
    return [line.strip("| ").split(" | ") for body in bodies for line in body.splitlines()]


def in_backticks(cell):
    return re.findall(r"`([^`]+)`", cell)


@pytest.mark.download
@pytest.mark.parametrize("page", [page for page in PAGES if programs(page)], ids=lambda page: page.name)
def test_programs_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # as Python does for a script that lies there
    names = {"__name__": "__main__"}
    for program in programs(page):
        exec(program.code, names)
        printed = capsys.readouterr().out
        if program.output is not None:
            assert shows(program.output, printed), printed


def test_output_that_differs_is_noticed():
    assert shows("first\n...\nlast 1.0\n", "first\nmore\nlast   1.0\n")
    assert not shows("first\n...\nlast 1.0\n", "first\nlast 1.05\n")
    assert not shows("first\nlast\n", "first\nmore\nlast\n")


@pytest.mark.download
def test_the_attack_that_the_architecture_page_follows_is_real_and_is_repaired():
    clean = re.search(r'"(It is slow .*)"', (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))[1]
    attacked = clean.replace("worth", "wrth")
    model = unswap.load(SENTIMENT_MODEL, precision="fp32")

    audit = unswap.audit(model, [(clean, "positive")], attacks="deepwordbug", precision="fp32")
    assert [(win.adversarial_text, win.adversarial_label) for win in audit.wins] == [(attacked, "NEGATIVE")]
    assert unswap.AutoRepair(precision="fp32")([attacked])[0].text == clean


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_parse(line):
    check_parses(line)


def test_a_wrong_command_would_not_parse():
    with pytest.raises(Exception, match="No such option: --atack"):
        check_parses("audit MODEL DATA --atack pwws")
    with pytest.raises(Exception, match="Missing"):
        check_parses("audit MODEL")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], file


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(.*)\)", "\n".join(link for link, _ in table_rows("README.md", "## Docs")))
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_the_api_page_has_every_exported_name_with_its_real_arguments():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    tables = "".join(re.findall(r"^\| Name \|.*\n((?:\|.*\n)+)", page, re.MULTILINE))
    entries = in_backticks("".join(re.findall(r"^\| (.*?) \|", tables, re.MULTILINE)))
    documented = {name: arguments for name, *arguments in (re.findall(r"\w+", entry) for entry in entries)}
    assert sorted(documented) == sorted(unswap.__all__)
    for name, arguments in documented.items():
        if arguments:
            assert set(arguments) <= set(inspect.signature(getattr(unswap, name)).parameters), name


def test_the_architecture_page_has_the_layers_that_are_enforced():
    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    documented = [in_backticks(modules) for modules, _ in table_rows("docs/architecture.md", "## Layers")]
    assert documented == [layer.split(" | ") for layer in contract["layers"]]


def test_the_architecture_page_names_code_that_exists():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    places = re.findall(r"`(\w+)` in `([\w/]+\.py)`", page)
    assert places
    for name, file in places:
        assert re.search(rf"^ *(def |class )?{name}\b", (SOURCE / file).read_text(), re.MULTILINE), (name, file)
    for file in re.findall(r"`([\w/]+\.py)`", page):
        assert (SOURCE / file).exists() or (ROOT / file).exists(), file


@pytest.mark.parametrize("name", ["film_notes", "messages"])
def test_an_examples_data_is_what_its_script_writes(tmp_path, name):
    script = shutil.copy(ROOT / f"examples/make_{name}.py", tmp_path)
    runpy.run_path(script, run_name="__main__")
    assert (tmp_path / f"{name}.csv").read_text() == (ROOT / f"examples/{name}.csv").read_text()
