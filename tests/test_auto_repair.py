import gc
import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from conftest import TINY
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from transformers import AutoModel, AutoModelForMaskedLM

import unswap
from unswap.language.english.language import ENGLISH
from unswap.language.lexicon import WordVectors
from unswap.models.masked_lm import masked_lm
from unswap.models.recent_outputs import RecentOutputs
from unswap.repairs.revision import package_digest
from unswap.runtime.packing import Tokens

PIECES = "the was wondrous terible not 12 twelve goo d n\u043et [MASK] www.exmple.com/terible \u200b é 日本 - ' 😀"
MESSY = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", "\n", "\ud83d"]), max_size=30).map("".join)

WITH_A_MODEL = [unswap.AutoRepair, unswap.MaskDefense]

pytestmark = pytest.mark.download  # for the masked language model


@pytest.fixture(scope="module")
def repair():
    return unswap.AutoRepair(precision="fp32")


@pytest.fixture(scope="module")
def eager():
    return unswap.AutoRepair(model=TINY, threshold=1e-6, precision="fp32")


@pytest.mark.parametrize(
    ("attacked", "clean"),
    [
        ("The servce was terrbile and the food was cold.", "The service was terrible and the food was cold."),
        ("This is a wond erful film about two sisters.", "This is a wonderful film about two sisters."),
        ("Claim your fr\u0435\u0435 pr\u0456ze today", "Claim your free prize today"),
        ("You are an id\u200biot and I do n\u00adot like you", "You are an idiot and I do not like you"),
        (
            "Buy \uff43\uff48\uff45\uff41\uff50 \U0001d429\U0001d422\U0001d425\U0001d425\U0001d42c now",
            "Buy cheap pills now",
        ),
        ("The soup was Terrbile.", "The soup was Terrible."),
        ("THIS HOTEL WAS TERRBILE", "THIS HOTEL WAS TERRIBLE"),
        ("The bed was uncomfortble and the plot pointles.", "The bed was uncomfortable and the plot pointless."),
        ("Send me a \u0441\u043e\u0440\u0443 of the lease.", "Send me a copy of the lease."),
        ("You could w\u2139n a car", "You could win a car"),
        ("The ending was térrible.", "The ending was terrible."),
        (
            "Oil prices fell on Monday as the inventory market rose.",
            "Oil prices fell on Monday as the stock market rose.",
        ),
    ],
)
def test_attacks_are_undone(repair, attacked, clean):
    (result,) = repair([attacked])
    assert result.text == clean and all(0 < edit.confidence <= 1 for edit in result.edits)
    assert result.suspicion > repair([clean])[0].suspicion


@pytest.mark.parametrize(
    "text",
    [
        "Oil prices fell on Monday as the stock market rose.",
        "José sent his résumé from a café in São Paulo.",
        "Das ist ein sehr schöner Film, aber leider viel zu lang.",
        "Bu film gerçekten çok kötü ve sıkıcı, hiç beğenmedim.",
        "Это очень хороший фильм, а сор и роса тут ни при чём.",
        "این فیلم را نمی\u200cپسندم",
        "这部电影很好看。",
        "The α particles hit the screen.",
        "Our family 👨\u200d👩\u200d👧 loved it ❤\ufe0f",
        "",
    ],
)
def test_ordinary_text_in_any_language_stays(repair, text):
    assert repair([text])[0].text == text


def test_negations_numbers_and_addresses_stay_at_any_threshold(eager):
    kept = [
        "hardly",
        "never",
        "wasn't",
        "eleventy-two",
        "1O0",
        "twelve",
        "https://exmple.org/terible",
        "bnd.de",
        "@jhon",
    ]
    (result,) = eager(["The flick " + " wondrous ".join(kept)])
    assert result.edits and {edit.old for edit in result.edits} <= {"The", "flick", "wondrous"}


KEPT = {
    "names": [
        ("Caterpillar raised its forecast.", "Caterpillar"),
        ("We stayed at the Majestic Lodge.", "Majestic Lodge"),
        ("ask mr. tanner for the key", "tanner"),
        ("we met zhou and darrin in andover", "zhou darrin andover"),
        ("They sold SUNW and called Olga Wintr.", "SUNW Olga Wintr"),
        ("We ate at Lo Lo again.", "Lo"),
    ],
    "negation": [
        ("The pass is nonrenewable and unassignable.", "nonrenewable unassignable"),
        ("An inedible, inexpensive and tasteless meal.", "inedible inexpensive tasteless"),
        ("It is anti-wrinkle, un signed and unhurried.", "anti un unhurried"),
        ("We didn t stay, won`t return and havent paid.", "didn t won havent"),
        ("It is a typical fault in formal logic, and now here.", "a in now"),
        ("Tests found hypoglycemia and hypertension.", "hypoglycemia hypertension"),
    ],
    "rare words": [
        ("Stir in the chervil, fennel and shallots.", "chervil fennel shallots"),
        ("An ibis stood by the plesiosaur.", "ibis plesiosaur"),
        ("The ileum showed stenosis and bevies of polyps.", "ileum stenosis bevies polyps"),
    ],
    "other languages and signs": [
        ("\u0421\u043e\u0440", "\u0421\u043e\u0440"),
        ("The \u0422\u0410\u0421\u0421 report says \u039a\u0391\u0399.", "\u0422\u0410\u0421\u0421 \u039a\u0391\u0399"),
        ("They call it \u041c\u041e\u0421\u0422 there.", "\u041c\u041e\u0421\u0422"),
        ("Trop horrible", "Trop horrible"),
        ("Opening hours \u2139\ufe0f and service\u2139 here", "\u2139\ufe0f service\u2139"),
        ("N\u00ba 7 binds ER\u03b1 in good\u597d cells", "N\u00ba ER\u03b1 good\u597d"),
        ("It ends.\\nVery well", "nVery"),
    ],
}


@pytest.mark.parametrize("kind", KEPT)
def test_meaning_stays_at_any_threshold(eager, stored, kind):
    texts = [text for text, _ in KEPT[kind]]
    for repair in eager, unswap.Denoiser(stored, threshold=1e-6, precision="fp32"):
        for (_, kept), result in zip(KEPT[kind], repair(texts)):
            edited = {word for edit in result.edits for word in edit.old.split()}
            assert not edited & set(kept.split()), result.edits


def test_a_word_that_is_left_alone_still_raises_suspicion(repair):
    hidden, plain = repair(["The Flick had a Wondrous Finale.", "The film had a great ending."])
    assert not hidden.edits and hidden.suspicion > 2 * plain.suspicion


def test_the_context_settles_a_close_call_of_the_decoder(repair):
    texts = ["Spread the bread with bttr and jam.", "The coffee left a bttr taste.", "Shares fell on the st**k market."]
    assert [result.text for result in unswap.Decoder()(texts)] == [text.replace("bttr", "better") for text in texts]
    assert [result.edits[0].new for result in repair(texts)] == ["butter", "bitter", "stock"]


def test_edits_of_both_stages_have_their_offsets_in_the_input(repair):
    text = "O i l prices fell on M0nday as the inven\u200btory market rose."
    (result,) = repair([text])
    assert [(edit.start, edit.new) for edit in result.edits] == [(0, "Oil"), (21, "Monday"), (35, "stock")]
    assert result.suspicion > 0.9


def test_a_fitted_repair_decodes_first_and_knows_its_domains_words(stored):
    assert unswap.Denoiser(stored, precision="fp32")(["F e e d the z0rblat"])[0].text == "Feed the zorblat"


@given(MESSY)
def test_the_edits_are_the_whole_difference(eager, text):
    (result,) = eager([text])
    for edit in reversed(result.edits):
        assert text[edit.start : edit.start + len(edit.old)] == edit.old != edit.new
        assert not ENGLISH.is_negation(edit.old) and not edit.old.isdigit() and edit.old not in ENGLISH.number_words
        text = text[: edit.start] + edit.new + text[edit.start + len(edit.old) :]
    assert text == result.text and 0 <= result.suspicion <= 1


@pytest.mark.parametrize("make", WITH_A_MODEL)
def test_a_result_depends_on_its_text_alone(make, monkeypatch):
    words = ["the", "film", "tale", "wondrous", "terible", "dull", "was", "and", "splendiferous", "not"]
    texts = [" ".join(Random(seed).choices(words, k=3 + seed)) for seed in range(20)]
    together = [result.text for result in make(model=TINY, precision="fp32")(texts)]
    monkeypatch.setattr(masked_lm(TINY, "fp32", None), "_recent", RecentOutputs(0))  # or it would answer from memory
    alone = make(model=TINY, precision="fp32")
    assert together == [alone([text])[0].text for text in texts] != texts


def test_tokens_read_grow_with_length_and_plain_texts_cost_none(eager, passes):
    mask = masked_lm(TINY, "fp32", None).tokenizer.mask_token_id
    eager(["It is what it is."])
    assert not passes
    (result,) = eager(["The [MASK] flick was wondrous. " * 400])
    assert sum(len(row.ids) for row in passes) < 1.2 * eager.passes * 400 * 11
    assert all(row.ids.count(mask) == len(row.reads) for row in passes)
    assert result.text.count("wondrous") < 100  # edits reach every passage


def test_a_fitted_repair_learns_its_domain_and_holds_its_budget(command, tmp_path):
    rng = Random(0)
    parts = ["sprocket", "gasket", "flange", "spindle", "grommet"], ["tighten", "replace", "inspect", "lubricate"]
    days = ["monday", "tuesday", "friday"], ["morning", "evening", "night"]
    texts = ["Please {1} the {0} on {2} {3}.".format(*map(rng.choice, (*parts, *days))) for _ in range(600)]
    (tmp_path / "log.txt").write_text("\n".join([*texts, "Call zanzibarius now."]))
    fit = ("fit", "log.txt", "--model", TINY, "--masked-lm", TINY, "--epochs", 6, "--learning-rate", 1e-3, "--out")
    assert command(*fit, "fitted")[0] == 0
    assert command(*fit, "fitted")[0] == command(*fit, "few", "-n", 20)[0] == 2
    record = json.loads((tmp_path / "fitted/unswap_denoiser.json").read_text())
    assert "flange" in record["word_shares"] and "zanzibarius" not in record["word_shares"]

    fitted = unswap.Denoiser("fitted", precision="fp32")
    assert sum(len(result.edits) for result in fitted(texts)) <= 0.015 * 7 * len(texts)
    (tmp_path / "in.txt").write_text("Please scrutinize the flnge on friday night.\n")
    row = json.loads(command("repair", "in.txt", "--repair", "fitted", "--precision", "fp32")[1])
    assert row["repaired_text"] == "Please inspect the flange on friday night." and row["suspicion"] > 0.9
    assert command("repair", "in.txt", "--repair", "fitted", "--every", 4)[0] == 2
    assert command("repair", "in.txt", "--repair", tmp_path)[0] == 2


@pytest.fixture
def stored(tmp_path, tokenizer):
    """A fitted folder of format 1, whose network changes nothing in the channel's log-odds."""
    folder = tmp_path / "stored"
    for part in AutoModel.from_pretrained(TINY), tokenizer:
        part.save_pretrained(folder)
    shutil.copy(Path(__file__).with_name("stored") / "unswap_denoiser.json", folder)
    save_file({"weight": torch.zeros(129, 128), "bias": torch.zeros(129)}, folder / "head.safetensors")
    return folder


def test_a_folder_of_format_1_opens(stored):
    assert unswap.Denoiser(stored, precision="fp32")(["Feed the zorblt today"])[0].text == "Feed the zorblat today"


def test_a_last_row_that_fills_its_block_is_repaired(command, stored, tmp_path):
    text = "It is what it is. " * 900 + "Feed the zorblat today"
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": text}))
    code, out, _ = command("repair", "in.jsonl", "--repair", stored)
    assert code == 0 and json.loads(out)["repaired_text"] == text


def test_no_texts_give_no_results(stored):
    for repair in unswap.Denoiser(stored), unswap.AutoRepair(model=TINY), unswap.MaskDefense(model=TINY):
        assert repair([]) == []


def test_a_fitted_repairs_revision_follows_every_file(stored):
    def revision():
        return unswap.Denoiser(stored).describe()["revision"]

    first = revision()
    assert revision() == first
    loaded = unswap.Denoiser(stored)
    loaded(["Feed the zorblt today"])

    encoder = AutoModel.from_pretrained(stored)
    encoder.embeddings.LayerNorm.bias.data += 0.1
    encoder.save_pretrained(stored)
    second = revision()
    record = stored / "unswap_denoiser.json"
    record.write_text(record.read_text().replace("zorblat", "zorblot"))
    assert len({first, second, revision()}) == 3
    assert loaded.describe()["revision"] == first


@pytest.mark.parametrize("make", WITH_A_MODEL)
def test_a_revision_follows_the_weights_and_the_vectors(make, tmp_path, tokenizer):
    def revision(folder, vectors):
        lexicon = WordVectors("mine", ["good", "fine"], np.array(vectors))
        return make(model=str(tmp_path / folder), lexicon=lexicon).describe()["revision"]

    model = AutoModelForMaskedLM.from_pretrained(TINY)
    for folder, shift in ("first", 0), ("copy", 0), ("changed", 0.1):
        model.bert.embeddings.LayerNorm.bias.data += shift
        model.save_pretrained(tmp_path / folder)
        tokenizer.save_pretrained(tmp_path / folder)
    near, far = [[1, 0], [1, 1]], [[1, 0], [0, 1]]
    assert revision("first", near) == revision("copy", near)
    assert len({revision("first", near), revision("changed", near), revision("first", far)}) == 3


def test_fitting_refuses_another_language(tmp_path):
    texts = [f"Das ist ein sehr schöner Film, aber leider {number} Minuten zu lang." for number in range(120)]
    with pytest.raises(unswap.InputError, match="not English"):
        unswap.fit_repair(texts, tmp_path / "out", model=TINY)


def test_only_mask_defense_takes_a_language_without_weights(stored, tmp_path):
    other = replace(ENGLISH, code="xx", masked_lm=TINY)
    for make in unswap.AutoRepair, partial(unswap.Denoiser, stored), partial(unswap.fit_repair, [], tmp_path / "out"):
        with pytest.raises(unswap.InputError, match=r"only for English.*not for 'xx'"):
            make(language=other)
    described = unswap.MaskDefense(language=other).describe()
    assert described["model"] == TINY
    assert described["revision"] is None  # nothing can vouch for a user's own language


def test_a_language_brings_its_own_negations(eager):
    text = "The flick was wondrous."
    own = replace(eager, language=replace(ENGLISH, negations=frozenset({"wondrous"})))
    assert "wondrous" not in eager([text])[0].text
    assert "wondrous" in own([text])[0].text


def test_the_digest_of_the_package_follows_a_file_at_any_depth_but_no_bytecode(tmp_path):
    digests = []
    for name in "a.py", "deep/er/table.json", "deep/__pycache__/a.pyc":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("1")
        digests.append(package_digest(tmp_path))
    assert digests[0] != digests[1] == digests[2]


def test_the_model_is_loaded_before_a_local_ray_starts(command, monkeypatch, tmp_path):
    monkeypatch.setattr("unswap.cluster.pool.workers", lambda *_, **__: pytest.fail("Ray was started"))
    (tmp_path / "in.txt").write_text("A text.\n")
    code, _, error = command("repair", "in.txt", "--masked-lm", "./absent", "--ray")
    assert code == 2
    assert "no model folder ./absent" in error


def test_lone_words_are_judged_without_a_model(stored):
    (stored / "model.safetensors").unlink()
    readings = {
        "terrbile": "terrible",
        "Terrbile": "Terrible",
        "wond erful": "wonderful",
        "id\u200biot": "idiot",
        "befuddled": "confused",
        "g00d": "good",
        "b a d": "bad",
    }
    passing = ["tarragon", "never", "xqzzkw", ""]
    for repair in unswap.AutoRepair(model="./absent"), unswap.Denoiser(stored, threshold=0.15):
        assert repair.likely_readings([*readings, *passing, "film"]) == [*readings.values(), *passing, "film"]


@pytest.fixture
def passes(monkeypatch):
    """Every input that the tiny masked LM is given, starting from an empty cache."""
    lm = masked_lm(TINY, "fp32", None)
    rows = []
    run = lm.runner.run
    monkeypatch.setattr(lm.runner, "run", lambda own, fast: rows.extend(own) or run(own, fast=fast))
    monkeypatch.setattr(lm, "_recent", RecentOutputs(1 << 20))
    return rows


def test_swaps_of_one_word_share_a_pass_and_keep_their_own_results(eager, passes, monkeypatch):
    words = ["befuddled", "wondrous", "humongous", "risible"]
    texts = [f"It was {word} to me." for word in words]
    together = eager(texts)
    assert len(passes) == 1
    assert [eager([text])[0] for text in texts] == together
    assert len(passes) == 1

    monkeypatch.setattr(masked_lm(TINY, "fp32", None), "_recent", RecentOutputs(0))
    assert [eager([text])[0] for text in texts] == together
    assert len(passes) == 1 + len(texts)
    assert [result.edits[0].old for result in together] == words


def test_the_cache_of_outputs_drops_the_least_recently_used():
    recent = RecentOutputs(most_bytes=80)
    first, second, third = (Tokens((number,)) for number in range(3))
    recent.add(first, torch.zeros(10))
    recent.add(second, torch.zeros(10))
    recent.get(first)
    recent.add(third, torch.zeros(10))
    assert [row in recent for row in (first, second, third)] == [True, False, True]
    assert recent.bytes_held == 80


def test_the_command_takes_and_names_a_users_lexicon(command, tmp_path):
    (tmp_path / "mine.txt").write_text("good 1 0\nfine 1 1\n")
    (tmp_path / "in.txt").write_text("The soup was terrbile.\n")
    options = ("--masked-lm", TINY, "--precision", "fp32", "--threshold", 1e-6)
    code, out, said = command("repair", "in.txt", "--lexicon", "mine.txt", *options)
    assert code == 0
    assert "lexicon mine.txt (" in said
    assert json.loads(out)["repaired_text"] == "The soup was terrible."
    assert gc.isenabled()
