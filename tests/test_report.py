import io
import json
import shutil

import pytest
from conftest import REVIEWS, SMALL_HELPERS, TINY, keywords
from playwright.sync_api import sync_playwright
from rich.console import Console

import unswap
from unswap.results.report.markdown import markdown
from unswap.results.report.terminal import show

HOSTILE = "great </script><img src=x onerror=alert(1)> [bold]\x1b[2J @team | movie"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    rows = [(HOSTILE, 1), *((text, int(label == "positive")) for text, label in REVIEWS)]
    options = {"attacks": "deepwordbug", "threat": "stock", "labels": ["<b>no</b>", "[red]yes\x1b"], **SMALL_HELPERS}
    repair = unswap.MaskDefense(model=TINY, alpha=20)
    return unswap.audit(keywords, rows, repair=repair, out=tmp_path_factory.mktemp("run"), **options)


@pytest.mark.download
def test_users_text_stays_text_in_the_terminal_and_in_markdown(result):
    console = Console(file=io.StringIO(), width=200)
    show([result], console)
    assert "\x1b" not in console.file.getvalue() and "[bold]\\x1b[2J" in console.file.getvalue()
    assert "\\<b\\>no" in markdown([result]) and "\x1b" not in markdown([result])


@pytest.mark.download
def test_python_writes_what_the_commands_write(result, command, tmp_path):
    unswap.report(result, tmp_path / "python.md")
    unswap.export(result.bare, tmp_path / "python.jsonl")
    assert command("report", result.folder, "--out", "command.md")[0] == 0
    assert command("export", result.bare.folder, "--out", "command.jsonl")[0] == 0
    assert (tmp_path / "python.md").read_text() == (tmp_path / "command.md").read_text()
    assert (tmp_path / "python.jsonl").read_text() == (tmp_path / "command.jsonl").read_text()
    exported = [json.loads(line)["text"] for line in (tmp_path / "python.jsonl").read_text().splitlines()]
    assert exported == [win.adversarial_text for win in result.bare.wins] != []


@pytest.mark.parametrize("name", ["report.html", "report.md"])
def test_a_report_says_why_texts_are_untested(tmp_path, name):
    audit = unswap.audit(keywords, [*REVIEWS, ("!!!", "negative")], attacks="deepwordbug", threat="stock")
    unswap.report(audit, tmp_path / name)
    before_examples = (tmp_path / name).read_text().partition("<h2>Examples")[0]
    assert "nothing to edit" in before_examples.partition("Why texts are untested")[2]


@pytest.mark.download
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize(("scheme", "background"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 23, 28)")])
def test_the_page_in_a_browser(result, scheme, background):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(color_scheme=scheme)
        requests, errors = [], []
        page.on("request", requests.append)
        page.on("pageerror", errors.append)
        page.goto((result.folder / "report.html").as_uri())
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background
        assert page.inner_text("h1 b") == f"{result.robust_accuracy:.1%}" and "<b>no</b>" in page.inner_text("main")
        assert page.locator("article").count() == 25
        page.click("#more")
        assert page.locator("article").count() == 37
        page.select_option("#kind", "survived")
        assert page.inner_text("#count") == f"{result.summary['survived']} of 37"
        page.select_option("#kind", "")
        page.fill("#search", "ONERROR")
        assert page.locator("article dt").all_inner_texts() == ["Original", "Attacked", "Bare attack", "Repaired"]
        assert page.locator("article dd").first.text_content() == HOSTILE
        assert not page.locator("img").count() and len(requests) == 1 and not errors


def test_an_exported_pair_has_textattacks_keys(tmp_path):
    def guard(pairs):
        return [[1, 2 * ("great" in second.split())] for _, second in pairs]

    rows = [{"premise": "A plain film.", "hypothesis": "a great story", "label": 1}]
    result = unswap.audit(guard, rows, attacks="deepwordbug", threat="stock")
    unswap.export(result, tmp_path / "log.csv", kind="textattack")
    assert (
        "[[[[Text]]]]: A plain film.<SPLIT>[[[[Text_pair]]]]: a [[great]] story" in (tmp_path / "log.csv").read_text()
    )
