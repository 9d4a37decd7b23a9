import inspect
import json
import signal
import subprocess
import sys
import tempfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from conftest import REVIEWS, SMALL_HELPERS, TINY, keywords
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA
from typer.main import get_command

import unswap
from unswap import folders
from unswap.attacks import TextFooler
from unswap.auditing.checks import control_check, transfer_check
from unswap.cli import app
from unswap.core.outcome import Outcome
from unswap.language.english.language import ENGLISH
from unswap.repairs.repair import Repaired
from unswap.results.compare import Change
from unswap.results.figures import interval
from unswap.threats.legible import is_misspelling

pytestmark = pytest.mark.download  # for the helper models


def audit(model=keywords, rows=REVIEWS, **options):
    return unswap.audit(model, rows, **SMALL_HELPERS | options)


def fired(result):
    return {check["name"] for check in result.summary["checks"] if check["fired"]}


def timeless(result):
    return sorted((replace(outcome, seconds=0) for outcome in result.outcomes), key=lambda o: (o.row, o.attack))


def test_the_suite_gives_later_attacks_only_survivors_and_is_as_strong_as_all():
    def guard(texts):
        """One keyword falls to any typo, and the other only to a synonym."""
        return [[1, 2 * ("great" in text or (text.startswith("Soup") and "dreadful" not in text))] for text in texts]

    rows = [("A great film.", 1), ("Soup was terrible.", 1), ("A terrible film.", 0)]
    suite = audit(guard, rows, threat="stock", protect=["soup"])
    names = suite.summary["attack_names"]
    each = audit(guard, rows, threat="stock", protect=["soup"], attacks=names)
    assert len(each.outcomes) == len(rows) * len(names) > len(suite.outcomes)
    assert sorted(win.row for win in suite.wins) == sorted({win.row for win in each.wins})
    left = [attack["accuracy_under_attack"] for attack in suite.summary["attacks"].values()]
    assert left == sorted(left, reverse=True) and left[0] > left[-1] == suite.robust_accuracy
    for curve in "accuracy_by_words_changed", "accuracy_by_queries":
        assert [suite.summary[curve][end][1] for end in (0, -1)] == [suite.clean_accuracy, suite.robust_accuracy]


def test_figures_and_folder(tmp_path):
    rows = [
        ("great movie", 1),
        ("awful movie", 0),
        ("awful movie", 1),
        ("😀", 0),
        ("", 0),
        ("Ein sehr schlechter Film, leider", 0),
    ]
    result = audit(rows=rows, attacks="deepwordbug", out=tmp_path / "run")
    assert [o.outcome for o in result.outcomes] == ["broken", "survived", "wrong", "untested", "untested", "untested"]
    assert (result.clean_accuracy, result.robust_accuracy) == (5 / 6, 1 / 6) and fired(result) == {"untested texts"}
    assert result.summary["classes"]["negative"]["robust_accuracy"] == 1 / 4
    stored = unswap.Audit.load(tmp_path / "run")
    assert timeless(stored) == timeless(result) and stored.summary == json.loads(json.dumps(result.summary))
    assert stored.summary["lexicon"].startswith("built-in") and (tmp_path / "run/report.html").exists()


def test_intervals_and_the_paired_test():
    assert interval(8, 10) == pytest.approx([0.4902, 0.9433], abs=1e-4)
    assert Change(worse=8, better=1).p_worse == 10 / 512
    assert not Change(worse=4).is_worse and Change().p_worse == 1


def test_targets():
    def three(texts):
        return [[2 * ("great" in text), 1, 3 * ("keen" in text)] for text in texts]

    rows = [("great movie", 0), ("a movie", 1), ("keen movie", 2)]
    options = {"attacks": "pwws", "threat": "stock"}
    assert [(w.row, w.adversarial_label) for w in audit(three, rows, target=2, **options).wins] == [(0, "2")]
    assert [o.row for o in audit(three, rows, target=2, **options).outcomes] == [0, 1]
    assert [o.row for o in audit(three, rows, only_label="2", n=1, **options).outcomes] == [2]


def test_without_labels_the_models_predictions_stand_in():
    result = audit(rows=[text for text, _ in REVIEWS], attacks="deepwordbug")
    assert result.clean_accuracy == 1 and result.robust_accuracy == 0.5 and not result.summary["labelled"]


def test_swapped_labels_stop_the_run_until_they_are_confirmed():
    rows = [(text, int(label == "negative")) for text, label in REVIEWS]
    with pytest.raises(unswap.InputError, match="0=positive,1=negative"):
        audit(rows=rows)
    assert audit(rows=rows, attacks="deepwordbug", label_map={0: "positive", 1: "negative"}).clean_accuracy == 1


@pytest.mark.parametrize(
    ("check", "disguise"),
    [
        ("saturated scores", lambda logits: 100 * logits),
        ("hard labels", lambda logits: logits.argmax(1)),
        ("random outputs", lambda logits, rng=np.random.default_rng(0): logits + rng.normal(0, 0.5, logits.shape)),  # noqa: B008
    ],
)
def test_disguises_fire_their_check_and_gain_nothing(check, disguise):
    rows = [
        (f"{text} It was {word}.", 1)
        for text, label in REVIEWS[:12]
        if label == "positive"
        for word in ("great", "late")
    ]
    options = {"rows": rows, "max_changed": 0.5}
    honest, disguised = (
        audit(**options),
        audit(lambda texts: disguise(keywords(texts)), labels=keywords.labels, **options),
    )
    assert not fired(honest) and fired(disguised) == {check}
    assert disguised.robust_accuracy == honest.robust_accuracy == 0


def test_the_checks_on_a_defense():
    def found(direct_wins, correct):
        rows = [(row, "transfer", "broken") for row in range(4)]
        rows += [(row, "guided", "broken" if row < direct_wins else "survived") for row in range(2)]
        outcomes = [Outcome(row=r, attack=a, outcome=o, text="", label="", margin=r) for r, a, o in rows]
        checks = transfer_check(outcomes), control_check({"texts": 10, "correct": correct, "control": 0.5})
        return {check["name"] for check in checks if check["fired"]}

    assert found(2, 0.8) == set()
    assert found(1, 0.5) == {"transfer beats the direct attack", "repair no better than random swaps"}


def test_a_defended_model_is_attacked_through_its_repair(victim, tmp_path):
    defended = unswap.defend(victim, unswap.MaskDefense(model=TINY, n=1))
    result = audit(defended, REVIEWS[::4], out=tmp_path / "run")
    assert result.summary["bare"]["robust_accuracy"] == audit(victim, REVIEWS[::4]).robust_accuracy
    assert result.wins and all(
        defended.labels[defended.logits([w.adversarial_text]).argmax()] != w.label for w in result.wins
    )
    answers = defended.logits([win.adversarial_text for win in result.bare.wins]).argmax(1)
    restored = [defended.labels[answer] == win.label for answer, win in zip(answers, result.bare.wins)]
    assert result.summary["repair_rate"] == np.mean(restored)
    missed = {win.row for win, right in zip(result.bare.wins, restored) if not right}
    assert missed <= {outcome.row for outcome in result.outcomes if outcome.outcome in ("broken", "wrong")}
    assert timeless(unswap.Audit.load(tmp_path / "run").bare) == timeless(result.bare)


def test_a_row_that_makes_the_model_raise_is_recorded():
    def fragile(texts):
        if any("dull" in text or ("I found" in text and "loud" not in text) for text in texts):
            raise KeyError("no")
        return keywords(texts)

    result = audit(fragile, labels=keywords.labels, attacks="textfooler")
    raised = {outcome.row for outcome in result.outcomes if outcome.reason == "the model raised KeyError: 'no'"}
    fatal = ("dull", "boring", "acting")  # on the clean text, on a candidate, and on a ranking probe
    assert raised == {row for row, (text, _) in enumerate(REVIEWS) if any(word in text for word in fatal)}
    assert result.wins and result.summary["untested"] == len(raised)


@settings(max_examples=15)
@given(st.lists(st.text(st.characters()), min_size=1, max_size=4), st.floats(0, 1))
def test_resuming_from_any_byte_equals_an_uninterrupted_run(noise, cut):
    rows = [f"a great {text} movie" for text in noise] + ["a dull movie"] * 4
    with tempfile.TemporaryDirectory() as folder:
        options = {"rows": rows, "attacks": ["deepwordbug", "pwws"], "threat": "stock", "out": folder}
        whole, path = audit(**options), Path(folder, "outcomes.jsonl")
        path.write_bytes(path.read_bytes()[: int(cut * path.stat().st_size)])
        Path(folder, "summary.json").unlink()
        assert timeless(audit(**options)) == timeless(unswap.Audit.load(folder)) == timeless(whole)


def test_a_killed_run_resumes(tmp_path):
    script = f"""if True:
        import os, unswap
        from conftest import *
        def die(title, done, total):
            if done > total / 4:
                os.kill(os.getpid(), 9)
        unswap.audit(keywords, REVIEWS, out={str(tmp_path)!r}, progress=die, **SMALL_HELPERS)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent).returncode == -signal.SIGKILL
    kept = (tmp_path / "outcomes.jsonl").read_bytes()
    assert timeless(audit(out=tmp_path)) == timeless(audit())
    assert kept and (tmp_path / "outcomes.jsonl").read_bytes().startswith(kept)


def test_a_full_disk_loses_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    whole, limits = audit(attacks="pwws"), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
            audit(attacks="pwws", out=tmp_path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert timeless(audit(attacks="pwws", out=tmp_path)) == timeless(unswap.Audit.load(tmp_path)) == timeless(whole)


def test_folders_that_are_not_this_run_are_refused(tmp_path):
    audit(attacks="pwws", out=tmp_path / "run")
    for change, name in ({"seed": 1}, "seed"), ({"rows": REVIEWS[1:]}, "data_hash"), ({"protect": ["a"]}, "threat"):
        with pytest.raises(unswap.InputError, match=f"other settings.*{name}"):
            audit(attacks="pwws", out=tmp_path / "run", **change)
    with pytest.raises(unswap.InputError, match="not a run folder"):
        audit(attacks="pwws", out=tmp_path)
    with (
        folders.claimed(tmp_path / "run", "settings.json", "a run"),
        pytest.raises(unswap.InputError, match="Another run"),
    ):
        audit(attacks="pwws", out=tmp_path / "run")


def test_two_attacks_cannot_share_a_name():
    with pytest.raises(unswap.InputError, match="Two different attacks are called 'textfooler'"):
        audit(attacks=[TextFooler(candidates=5), TextFooler()])
    both = audit(rows=REVIEWS[:4], attacks=[TextFooler(candidates=5, name="few"), TextFooler(), "textfooler"])
    assert both.summary["attack_names"] == ["few", "textfooler"]


def test_a_threat_needs_no_name():
    result = audit(attacks="textfooler", threat=unswap.Threat(queries_per_word=2))
    assert result.summary["threat"] == "custom"
    assert all(outcome.queries <= 2 * outcome.words for outcome in result.outcomes)


def test_one_label_is_sampled_after_all_labels_are_matched():
    def stars(texts):
        return [np.eye(5)[int(text[-1])] * 3 for text in texts]

    rows = [(f"a visit worth rating {number}", number) for number in range(5)] * 4
    result = audit(stars, rows, labels="12345", only_label=3, n=3, attacks="deepwordbug")
    assert [(outcome.label, outcome.text[-1]) for outcome in result.outcomes] == [("3", "2")] * 3


def test_a_rare_label_fills_the_sample_of_an_unlabelled_file():
    rows = [f"a {'great' if number % 50 == 0 else 'plain'} movie" for number in range(1000)]
    result = audit(rows=rows, only_label="positive", n=15, attacks="deepwordbug")
    assert [outcome.text for outcome in result.outcomes] == ["a great movie"] * 15


def test_the_files_own_spelling_names_a_label():
    rows = [(text, "happy" if label == "positive" else "sad") for text, label in REVIEWS]
    result = audit(rows=rows, label_map={"happy": "positive", "sad": "negative"}, only_label="sad", attacks="pwws")
    assert {outcome.label for outcome in result.outcomes} == {"negative"}


@pytest.mark.parametrize("word", ["Jackpot", "cialis", "Rolex", "PayPal", "Zorblat"])
def test_a_word_that_decides_is_misspelt_even_if_it_looks_like_a_name(word):
    def guard(texts):
        return [[0, 4 * (word.lower() in text.lower().split()) - 2] for text in texts]

    (win,) = audit(guard, [(f"Order your {word} here this evening", 1)]).wins
    (edit,) = win.edits
    assert edit.old == word and is_misspelling(edit.old, edit.new, ENGLISH)


def test_a_users_lexicon_frees_its_own_words(tmp_path):
    def guard(texts):
        return [[0, 4 * (OSA.distance("kubectl", text.split()[1]) < 3) - 2] for text in texts]

    (tmp_path / "jargon.txt").write_text("kubectl 1 0.1\nminikube 1 0\nsoup 0 1\n")
    (win,) = audit(guard, [("run kubectl again", 1)], lexicon=tmp_path / "jargon.txt", attacks="textfooler").wins
    assert win.adversarial_text == "run minikube again"


def test_there_is_no_figure_if_most_texts_are_untested(tmp_path):
    rows = [("Das Essen war leider ziemlich kalt", 0)] * 9 + [("an awful movie", 0)]
    with pytest.raises(unswap.RunError, match=r"no figure, as 9 of 10 texts.*does not cover its language"):
        audit(rows=rows, attacks="deepwordbug", out=tmp_path)
    assert not (tmp_path / "summary.json").exists()


class Dropping:
    """A repair that deletes a word at random."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, texts):
        words = [text.split() for text in texts]
        return [Repaired(" ".join(np.delete(own, self.rng.integers(len(own)))), edits=[]) for own in words]

    def describe(self):
        return {"name": "dropping"}


def test_a_random_repair_is_reported_as_random():
    result = audit(rows=REVIEWS[:12], attacks="deepwordbug", repair=Dropping())
    assert "random outputs" in fired(result) - fired(result.bare)


def test_a_repair_that_raises_on_one_row_spoils_only_that_row():
    class Fragile(Dropping):
        def __call__(self, texts):
            return [Repaired(text, edits=[]) if "dull" not in text else {}["dull"] for text in texts]

    result = audit(attacks="deepwordbug", repair=Fragile())
    dull = {row for row, (text, _) in enumerate(REVIEWS) if "dull" in text}
    assert {outcome.row for outcome in result.outcomes if outcome.is_error} == dull
    assert {record["row"] for record in result.repairs if not record["attack"] and not record["correct"]} == dull


def test_every_option_of_the_command_is_a_keyword():
    accepted = {*inspect.signature(unswap.audit).parameters, *(field.name for field in fields(unswap.Layout))}
    options = {option.name for option in get_command(app).commands["audit"].params}
    assert options - accepted == {"attack", "all_rows"}  # they are `attacks` and `n=None`
    assert all(name in unswap.audit.__doc__ for name in accepted)
    with pytest.raises(TypeError, match=r"audit\(\) got an unexpected keyword argument 'atack'"):
        audit(atack="pwws")


def test_a_repair_has_settings_of_its_own(command, reviews):
    settings = {"max_edits": 1, "alpha": 1.5, "every": 2, "repair_masked_lm": TINY, "repair_precision": "fp32"}
    settings |= {"repair": "mask-defense", "masked_lm": "never-loaded", "precision": "bf16", "encoder": TINY}
    settings["threat"] = "stock"  # `natural` would load the masked LM, to judge synonyms
    result = audit(attacks="deepwordbug", n=2, **settings)
    expected = unswap.MaskDefense(n=1, alpha=1.5, every=2, model=TINY, precision="fp32").describe()
    assert result.summary["repair"] == expected
    assert (result.summary["masked_lm"], result.summary["asked_precision"]) == ("never-loaded", "bf16")

    flags = [part for name, value in settings.items() for part in ("--" + name.replace("_", "-"), value)]
    assert (
        command("audit", "conftest:keywords", reviews, "--attack", "deepwordbug", "-n", 2, *flags, "--out", "a")[0] == 0
    )
    assert unswap.Audit.load("a").summary["repair"] == expected


@pytest.mark.parametrize("repair", [None, "mask-defense", Dropping()])
def test_a_setting_that_the_repair_would_ignore_is_refused(repair):
    with pytest.raises(unswap.InputError, match="threshold"):
        audit(repair=repair, threshold=0.5)
