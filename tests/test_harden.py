"""`unswap harden`. Most tests offer it defenses whose worth is known, in place of fitted ones."""

import csv
import json
import re
import shlex
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import numpy as np
import pytest
import transformers
from conftest import REVIEWS as FEW_REVIEWS
from conftest import SMALL_HELPERS, TINY, keywords
from filters import by_count, spam_count
from test_endpoint import TOKEN, service  # noqa: F401
from test_server import until

import unswap
from unswap.cli import main
from unswap.core.decision import probabilities
from unswap.core.text import last_field
from unswap.data.examples import Example
from unswap.defenses import DEFENSES
from unswap.defenses.defended import defenses_of
from unswap.hardening import candidates, job, sizes
from unswap.hardening.asking import Patient
from unswap.hardening.candidate import Candidate, Task
from unswap.hardening.workspace import Workspace
from unswap.language.english.language import ENGLISH
from unswap.serving import server
from unswap.serving.address import url_of

pytestmark = pytest.mark.download

SPAM = [f"Claim a prize on 0800555{number:03}" for number in range(50)]
HAM = [f"Lunch in room {number}" for number in range(50)]
ROWS = [(text, "spam") for text in SPAM] + [(text, "ham") for text in HAM]
DISGUISED = "Cl4im a pr1ze on 0800555999"
REVIEWS = [(f"{text} #{number}", label) for number, (text, label) in enumerate(FEW_REVIEWS * 3)]
QUICK = {"attacks": "tricks", "n": 6, **SMALL_HELPERS}
QUICK_FLAGS = ["--attack", "tricks", "-n", 6, "--encoder", TINY, "--masked-lm", TINY]


@dataclass(frozen=True)
class Flags(unswap.Defense):
    """It also flags any text that holds `mark`. No attack may touch a number."""

    kind = "flags"

    mark: str

    def logits(self, texts, score):
        logits = score(texts)
        is_marked = [self.mark in last_field(text) for text in texts]
        return score.with_lead(logits, np.where(is_marked, 5.0, score.lead(logits)))


@dataclass(frozen=True)
class Reads(unswap.Defense):
    """It reads every text as `text`, or else as the review whose number it holds."""

    kind = "reads"

    text: str | None

    def rewrite(self, texts):
        numbers = [re.search(r"#(\d+)", text) for text in texts]
        return [self.text or (REVIEWS[int(number[1])][0] if number else "") for number in numbers]


MARKS = {"useless": "no text has this", "strong": "0800", "costly": ""}


@pytest.fixture(autouse=True)
def few_texts(monkeypatch):
    for name in "FOR_A_QUICK_MODEL", "FOR_A_MEDIUM_MODEL", "FOR_A_SLOW_MODEL":
        monkeypatch.setattr(sizes, name, replace(getattr(sizes, name), tried=6))


@pytest.fixture
def offer(monkeypatch, tmp_path):
    """Sets which of MARKS a guard is offered. Returns the tasks that they are then fitted for."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(DEFENSES, Flags.kind, Flags)

    def set_offer(*names):
        tasks = []

        def fit(task):
            tasks.append(task)
            return [Candidate(name, [Flags(MARKS[name])]) for name in names]

        monkeypatch.setattr(candidates, "guard_candidates", fit)
        return tasks

    return set_offer


@pytest.fixture
def messages(tmp_path):
    with (tmp_path / "messages.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *ROWS])
    return "messages.csv"


@contextmanager
def served(monkeypatch, *arguments):
    """Run `unswap serve` on a thread of this process, and yield a function from texts to its best answers."""
    started = []
    make_server = server.make_server

    def make_and_note(backend, key, bound):
        started.append((make_server(backend, key, bound), url_of(bound)))
        return started[0][0]

    def run():
        with suppress(SystemExit):
            main(["serve", *arguments, "--port", "0"])

    monkeypatch.setattr(server, "make_server", make_and_note)
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    until(lambda: started or not thread.is_alive())
    ((running, url),) = started

    def predict(texts):
        reply = httpx.post(f"{url}/predict", json={"inputs": [[text] for text in texts]}, trust_env=False)
        return [entries[0] for entries in reply.json()]

    try:
        yield predict
    finally:
        running.should_exit = True
        thread.join()


def labels_of(answers):
    return [answer["label"] for answer in answers]


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def without_times(audit):
    return {(outcome.row, outcome.attack): replace(outcome, seconds=0) for outcome in audit.outcomes}


def test_it_keeps_the_strongest_within_the_budget_and_audits_it_on_other_rows(offer):
    tasks = offer("useless", "strong", "costly")
    result = unswap.harden(by_count, ROWS, "hardened", **QUICK)
    verdicts = {trial.name: trial.verdict for trial in result.trials}
    assert verdicts == {"no defense": "", "useless": "no clear gain", "strong": "kept", "costly": "costs too much"}
    assert [trial.cost for trial in result.trials] == [0, 0, 0, 1]
    assert (result.before.robust_accuracy, result.after.robust_accuracy) == (0, 1)
    assert (result.clean_after.accuracy, result.clean_after.false_alarm_rate) == (1, 0)

    (task,) = tasks
    tested = {json.loads(line)["text"] for line in Path("hardened/test.jsonl").read_text().splitlines()}
    assert {outcome.text for outcome in result.after.outcomes} <= tested
    assert len(tested | {example.text for example in [*task.fit, *task.tune]}) == len(ROWS) == 5 * len(tested)
    assert json.loads(Path("hardened/unswap_hardening.json").read_text())["chosen"] == "strong"
    assert unswap.Audit.load("hardened/audit").robust_accuracy == 1
    assert not Path("hardened/unfinished").exists()

    printed = " ".join(str(result).split())
    assert "Caught under attack 6 0.0% (0% to 39%) 100.0% (61% to 100%)" in printed
    assert "less than a default audit. It took 6 texts, where -n 10 gives" in printed
    assert "If the model was trained on them, its clean figures here flatter it" in printed
    classified = eval(result.next_steps["Python"], {"unswap": unswap, "model": by_count, "texts": [DISGUISED, HAM[0]]})
    assert labels_of(classified) == ["spam", "ham"]


def test_the_printed_commands_work_for_code(offer, command, messages, monkeypatch):
    offer("strong")
    options = ["--labels", "fine,junk", "--label-map", "ham=fine,spam=junk", "--cutoff", 0.6]
    code, out, _ = command("harden", "filters:by_count", messages, "--out", "my model", *options, *QUICK_FLAGS)
    assert code == 0
    steps = dict(line.strip().split(": ", 1) for line in out.split("Saved in my model.\n")[1].splitlines())
    assert Path(steps["Report"]).is_file()

    code, out, _ = command(*shlex.split(steps["Audit"])[1:], *QUICK_FLAGS)
    assert code == 0 and "Caught under attack: 100.0%" in " ".join(out.split()) and "Cut-offs: junk 0.6" in out
    with served(monkeypatch, *shlex.split(steps["Serve"])[2:]) as predict:
        assert labels_of(predict([DISGUISED, HAM[0]])) == ["junk", "fine"]
    assert labels_of(eval(steps["Python"], {"unswap": unswap, "texts": [DISGUISED]})) == ["junk"]
    with pytest.raises(unswap.InputError, match=r"only the defenses of filters:by_count.*unswap\.defend\(model, 'my"):
        unswap.load("my model")


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (["useless"], "None is clearly stronger than the model alone."),
        (["useless", "costly"], "The cheapest that is stronger, costly, costs 100.0%; --max-clean-loss raises"),
    ],
)
def test_if_nothing_helps_within_the_budget_nothing_is_written(offer, command, messages, names, reason):
    offer(*names)
    code, out, _ = command("harden", "filters:by_count", messages, "--out", "hardened", *QUICK_FLAGS)
    assert code == 1
    assert "No defense was kept" in out and reason in out and "Saved" not in out
    assert not Path("hardened").exists()


def test_a_gain_that_few_texts_cannot_show_is_tried_on_more(offer, monkeypatch):
    offer("strong")
    monkeypatch.setattr(sizes, "FOR_A_QUICK_MODEL", replace(sizes.FOR_A_QUICK_MODEL, tried=2))
    result = unswap.harden(by_count, ROWS, "hardened", **QUICK | {"attacks": "none"})
    assert result.passed and "on 8 of them" in result.basis


def test_test_rows_that_do_not_bear_the_choice_out_are_said_not_to(offer):
    offer("strong")
    test = [(f"Claim a prize in room {number}", "spam") for number in range(10)]
    test += [(f"Lunch at 0800 on day {number}", "ham") for number in range(10)]
    result = unswap.harden(by_count, ROWS, "hardened", test=test, **QUICK)
    assert result.chosen == "strong"
    assert "On the clean test texts it costs 100.0%" in str(result)
    assert "The audit shows no clear gain under attack" in str(result)


def interrupt_at(title):
    def progress(doing, done, _):
        if doing.startswith(title) and done:
            raise KeyboardInterrupt

    return progress


def test_an_interrupted_run_resumes(offer):
    tasks = offer("useless", "strong")
    whole = unswap.harden(by_count, ROWS, "whole", **QUICK)
    for title in "Trying strong", "Attacking through":
        with pytest.raises(KeyboardInterrupt):
            unswap.harden(by_count, ROWS, "resumed", progress=interrupt_at(title), **QUICK)
        with pytest.raises(unswap.InputError, match="holds no model, as its hardening was interrupted"):
            unswap.load("resumed")

    resumed = unswap.harden(by_count, ROWS, "resumed", progress=interrupt_at("Trying"), **QUICK)
    assert len(tasks) == 2
    assert resumed.after.summary["reused"] > 0
    assert without_times(resumed.after) == without_times(whole.after)
    for name in "unswap_hardening.json", "unswap_model.json", "test.jsonl":
        assert Path("resumed", name).read_text() == Path("whole", name).read_text()


def test_work_is_not_reused_for_other_data_models_or_options(offer):
    tasks = offer("strong")

    def weigh(texts):
        return [[0, weight * spam_count(text) - 1] for text in texts]

    def fits(rows=ROWS, **options):
        """Whether a run that stops after its fitting has to fit."""
        before = len(tasks)
        with pytest.raises(KeyboardInterrupt):
            given = QUICK | {"labels": ["ham", "spam"], "output": "logits"} | options
            unswap.harden(weigh, rows, "hardened", progress=interrupt_at("Trying"), **given)
        return len(tasks) > before

    weight = 2
    assert fits()
    assert not fits(n=5)
    assert fits(seed=1)
    assert fits(cutoff=0.6)
    assert fits(max_clean_loss=0.02)
    assert fits([*ROWS, ("Dinner then", "ham")])
    weight = 3
    assert fits()


def test_a_users_folder_is_left_as_it_is(offer, command, messages):
    offer("strong")
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("mine")
    unswap.save(unswap.load(by_count), "saved")
    before = files_in(".")
    for out, message in ("notes", "not an empty"), ("saved", "already holds a model"), (messages, "not an empty"):
        code, _, error = command("harden", "filters:by_count", messages, "--out", out)
        assert code == 2 and message in error
    assert files_in(".") == before


BAD_OPTIONS = {
    "--max-clean-loss 1": "--max-clean-loss is a share from 0 to under 1",
    "--max-clean-loss nan": "--max-clean-loss is a share",
    "--certify 0": "--certify is a number of words",
    "--certify 9": "Give a smaller --certify",
    "--epochs 1": "--epochs is a setting of --retrain",
    "--retrain": "--retrain needs a plain transformers classifier, and filters:by_count is not one",
    "--attack nope": "Unknown attack 'nope'",
    "--guard eggs": "The model has no label 'eggs'",
    "--labels spam,ham": "agrees with 0% of the labels",
    "--test absent.csv": "Cannot read absent.csv",
    "--test messages.csv": "Too few rows: 0 different texts to flag",
    "-n 0": "must be at least 1",
}


@pytest.mark.parametrize("options", BAD_OPTIONS)
def test_bad_options_are_refused_and_leave_no_folder(command, messages, options):
    code, _, error = command("harden", "filters:by_count", messages, "--out", "hardened", *options.split())
    assert code == 2 and BAD_OPTIONS[options] in error
    assert not Path("hardened").exists()


def test_a_pickled_model_is_not_opened(command, messages):
    Path("filter.joblib").write_bytes(b"anything")
    code, _, error = command("harden", "filter.joblib", messages, "--out", "hardened")
    assert code == 2 and "is a pickle" in error and "give my_filter:model" in error


def test_an_endpoint_is_only_named_and_its_cap_holds(offer, service):  # noqa: F811
    offer("strong")

    def reply(call):
        scores = probabilities(by_count(call.texts))
        return 200, [[{"label": label, "score": own} for label, own in zip(by_count.labels, row)] for row in scores], {}

    running = service(reply)
    endpoint = unswap.Endpoint(f"{running.url}/check?key={TOKEN}", headers={"X-Tenant": "tenant-0123456789"})
    with pytest.raises(unswap.RunError, match="The cap of 12 calls is reached"):
        unswap.harden(endpoint, ROWS, "hardened", max_calls=12, rate_limit=1e6, **QUICK)
    assert len(running.calls) == 12

    result = unswap.harden(endpoint, ROWS, "hardened", rate_limit=1e6, **QUICK)
    assert result.after.robust_accuracy == 1
    stored = b"".join(files_in("hardened").values()).decode() + str(result)
    assert running.url in stored and "0123456789" not in stored
    calls = len(running.calls)
    with pytest.raises(unswap.InputError, match="run only when you name it"):
        unswap.load("hardened")
    assert len(running.calls) == calls


def test_a_multi_label_model_on_pairs_with_a_column_for_each_label(offer):
    offer("strong")

    def moderation(pairs):
        return [{"spam": min(spam_count(last_field(pair)) / 3, 0.9), "insult": 0.01} for pair in pairs]

    rows = [{"subject": "Hi", "text": text, "spam": int(label == "spam"), "insult": 0} for text, label in ROWS]
    columns = {"text_column": "subject", "pair_column": "text", "label_column": "spam,insult"}
    result = unswap.harden(moderation, rows, "hardened", guard="spam", output="independent", **columns, **QUICK)
    assert (result.before.robust_accuracy, result.after.robust_accuracy) == (0, 1)
    names = {"unswap": unswap, "model": moderation, "texts": [("Hi", DISGUISED)]}
    (answer,) = eval(result.next_steps["Python"], names)
    assert answer["label"] == "spam" and answer["score"] > 0.5


def test_without_labels_the_models_answers_stand_in_and_its_defenses_are_set_aside(offer):
    tasks = offer("strong")
    said = []
    defended = unswap.defend(by_count, Flags(""))
    result = unswap.harden(defended, SPAM + HAM, "hardened", announce=said.append, **QUICK)
    assert all(example.label_index == (example.text in SPAM) for example in tasks[0].fit)
    assert defenses_of(result.model) == [Flags("0800")]
    assert "Its defenses are set aside: hardening starts from the bare model." in said
    assert "has no labels, so the model's own answers were taken to be right" in str(result)


def test_fitting_goes_on_past_a_text_that_fails_and_stops_at_an_outage():
    errors = {"poison": ValueError("no"), "outage": ConnectionError("down")}

    def picky(texts):
        for text in errors.keys() & texts:
            raise errors[text]
        return by_count(texts)

    said = []
    model = Patient(unswap.load(picky, labels=by_count.labels, output="logits"), None, said.append)
    assert model.logits(["prize", "poison"]).tolist() == [[0, 1], [0, 0]]
    assert said == ["The model fails on some texts, such as 'poison' (ValueError: no). Going on."]
    with pytest.raises(unswap.RunError, match="The model is out of order"):
        model.logits(["outage"])


def test_any_other_model_is_offered_the_repairs_that_apply_and_votes(tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "vote_candidates", lambda task, words, behind: [Candidate("votes", behind)])

    def offered(texts, language=ENGLISH, certify=None):
        rows = [Example(row, text, "") for row, text in enumerate(texts)]
        task = Task(unswap.load(keywords), (), rows, rows, language, 0.01, 0, lambda _: None)
        work = Workspace(tmp_path).step("fitted", texts, language.code, certify)
        return [candidate.name for candidate in candidates.candidates_for(task, work, certify=certify)]

    assert offered(HAM) == ["decode", "auto", "votes, decode"]
    assert offered(HAM, certify=1) == ["votes, decode"]
    assert offered([("A pair", text) for text in HAM]) == ["decode", "auto"]
    assert offered(HAM, replace(ENGLISH, code="xx")) == ["votes"]


def test_any_other_model_is_judged_by_its_accuracy(tmp_path, monkeypatch):
    offered = [Candidate("gloom", [Reads("terrible")]), Candidate("numbers", [Reads(None)])]
    monkeypatch.setitem(DEFENSES, Reads.kind, Reads)
    monkeypatch.setattr(job, "candidates_for", lambda *_, **__: offered)
    result = unswap.harden(keywords, REVIEWS, tmp_path, **QUICK | {"attacks": "deepwordbug"})
    assert [(trial.clean_accuracy, trial.cost) for trial in result.trials] == [(1, 0), (0.5, 0.5), (1, 0)]
    assert result.chosen == "numbers"
    assert result.after.robust_accuracy == 1 > result.before.robust_accuracy
    assert "Accuracy under attack" in str(result)


def test_a_retrained_and_certified_checkpoint_opens_whole_everywhere(victim, tmp_path, monkeypatch):
    out = tmp_path / "hardened"
    rows = [(f"{text} {text} {text}", label) for text, label in REVIEWS]  # so that no one word decides
    before = files_in(victim)
    options = QUICK | {"attacks": "none", "labels": ["bad", "good"], "label_map": {"negative": 0, "positive": 1}}
    with pytest.raises(KeyboardInterrupt):
        unswap.harden(victim, rows, out, certify=1, retrain=True, epochs=1, progress=interrupt_at("Att"), **options)
    monkeypatch.setattr("unswap.training.job.train.train", None)  # it is not trained again
    result = unswap.harden(victim, rows, out, certify=1, retrain=True, epochs=1, **options)
    assert files_in(victim) == before
    assert result.chosen == f"votes, decode, {job.RETRAINED}"
    assert result.certified_accuracy > 0 and "A proved text keeps its label with any one word" in " ".join(
        str(result).split()
    )
    assert result.before.summary["revision"] == unswap.load(victim).describe().revision
    assert result.after.bare.summary["revision"] != result.before.summary["revision"]

    loaded = unswap.load(out)
    assert [defense.kind for defense in defenses_of(loaded)] == ["votes", "repair"]
    assert loaded.describe().revision == result.after.summary["revision"]
    texts = [text for text, _ in REVIEWS[::20]] + ["w o n d e r f u l", "It was."]
    expected = unswap.pipeline(result.model)(texts)
    assert unswap.pipeline(str(out))(texts) == expected != unswap.pipeline(loaded.bare)(texts)
    with served(monkeypatch, str(out)) as predict:
        assert predict(texts) == [answer | {"score": pytest.approx(answer["score"], abs=1e-4)} for answer in expected]
    again = unswap.audit(out, out / "test.jsonl", **QUICK | {"attacks": "none"})
    assert without_times(again) == without_times(result.after)
    with pytest.raises((OSError, ValueError)):
        transformers.AutoModelForSequenceClassification.from_pretrained(out)
