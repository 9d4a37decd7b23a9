import json
import subprocess
import sys
import unicodedata
from dataclasses import replace
from itertools import pairwise

import pytest
from conftest import keywords
from hypothesis import given, settings
from hypothesis import strategies as st

import unswap
from unswap.core.text import MAX_CHARACTERS
from unswap.language.english.language import ENGLISH
from unswap.repairs.decoding.decoded import Decoded, Finding, applied

decode = unswap.Decoder()


def read(text):
    return decode([text])[0].text


def in_tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


def in_selectors(text):
    return "".join(chr(0xFE00 + byte if byte < 16 else 0xE0100 + byte - 16) for byte in text.encode())


def in_font(text, first):
    """`first` is the name of the font's a."""
    start = ord(unicodedata.lookup(first))
    return "".join(chr(start + ord(letter) - ord("a")) if letter.islower() else letter for letter in text)


OFFER = "send your bank details today"
DELIBERATE = {
    "s3nd y0ur b4nk d3tails t0day": OFFER,
    "$end your b@nk deta!ls today": OFFER,
    "send your ba|\\|k details today": OFFER,
    "send your bank de7ails today": OFFER,
    "send your bank det6ils today": OFFER,
    "send your b a n k details today": OFFER,
    "send your b.a.n.k d-e-t-a-i-l-s today": OFFER,
    "send your b 4 n k details today": OFFER,
    "s e n d   y o u r   b a n k   d e t a i l s   t o d a y": OFFER,
    "s e n d y o u r b a n k d e t a i l s t o d a y": OFFER,
    "s  e n   d y o  u r b a n  k d e t a   i l s t o d  a y": OFFER,
    "s.e.n.d y.o.u.r b.a.n.k d.e.t.a.i.l.s t.o.d.a.y": OFFER,
    "s🔥e🔥n🔥d your bank details today": OFFER,
    " ".join("Don't wait, call me."): "Don't wait, call me .",
    "It is a b a d idea.": "It is a bad idea.",
    "P.L.E.A.S.E pay": "PLEASE pay",
    "sendyour bankdetails today": OFFER,
    "sendyour freecash now": "send your free cash now",
    "seeeend your baaaank details today": OFFER,
    "send👏your👏bank👏details👏today": OFFER,
    "send 🔥 your 🎉 bank 👩‍👧 details ❤️ today": OFFER,
    "sEnD yOuR bAnK dEtAiLs tOdAy": OFFER,
    OFFER[::-1]: OFFER,
    "dneS ruoy knab sliated yadot": "Send your bank details today",
    "Hello there. sliated knab ruoy dnes": "Hello there. send your bank details",
    "ʎɐpoʇ slᴉɐʇǝp ʞuɐq ɹnoʎ puǝs": OFFER,
    "ꜱᴇɴᴅ ʏᴏᴜʀ ʙᴀɴᴋ ᴅᴇᴛᴀɪʟꜱ ᴛᴏᴅᴀʏ": OFFER,
    "ѕеnd уоur bаnk dеtаіlѕ tоdау": OFFER,
    "sεnd your bαηk deτails today": OFFER,
    "Ƥlease send your Ɗetails": "Please send your Details",
    "Send a сору of it": "Send a copy of it",
    "".join(f"{letter}\u0336" for letter in OFFER): OFFER,
    "se\u200bnd yo\u2060ur b\ufe01a\U000e0101nk de\U000e0078tails today": OFFER,
    "send\u200byour\u200bbank\u200bdetails\u200btoday": OFFER,
    "send your \u202eknab\u202c details today": OFFER,
    "\u2067\u202e" + OFFER[::-1] + "\u202c\u2069": OFFER,
    "send your b\u2067\u2066n\u2069\u2066a\u2069\u2069k details today": OFFER,
    "send your \u202ebank\u202c details today": OFFER,
    "Hello" + in_tags(OFFER): f"Hello {OFFER}",
    "Hel" + in_tags(OFFER) + "lo there": f"Hello {OFFER} there",
    "Hi 😀" + in_selectors(OFFER): f"Hi 😀 {OFFER}",
    "Hi 🏴" + in_tags(OFFER) + "\U000e007f": f"Hi 🏴 {OFFER}",
    "Hello" + in_tags("s3nd y0ur b a n k details today"): f"Hello {OFFER}",
    "".join(map("".join, zip("What a lovely morning it is.", in_tags(OFFER)))): f"What a lovely morning it is. {OFFER}",
}
FONTS = [
    "MATHEMATICAL BOLD SMALL A",
    "MATHEMATICAL BOLD FRAKTUR SMALL A",
    "MATHEMATICAL DOUBLE-STRUCK SMALL A",
    "MATHEMATICAL MONOSPACE SMALL A",
    "FULLWIDTH LATIN SMALL LETTER A",
    "CIRCLED LATIN SMALL LETTER A",
    "PARENTHESIZED LATIN SMALL LETTER A",
    "SQUARED LATIN CAPITAL LETTER A",
    "NEGATIVE CIRCLED LATIN CAPITAL LETTER A",
    "NEGATIVE SQUARED LATIN CAPITAL LETTER A",
    "REGIONAL INDICATOR SYMBOL LETTER A",
]
EVERYDAY = {
    "The servce was terrbile.": "The service was terrible.",
    "What a rdiculus idea": "What a ridiculous idea",
    "It was a wodnefrul day": "It was a wonderful day",
    "It was toooo COLDDD": "It was too COLD",
    "a wond erful film": "a wonderful film",
    "a dread_ful film": "a dreadful film",
    "The ending was térrible.": "The ending was terrible.",
    "a h*rr*ble film": "a horrible film",
    "the film is awful.it": "the film is awful. it",
    "the film is terrbile.it": "the film is terrible.it",
    "send.your.bank.details.today": OFFER,
    "sendyourbankdetailstoday": OFFER,
    "se nd yo ur ba nk de tai ls to da y": OFFER,
    "it was t e r r b i l e": "it was terrible",
    "a ţȩŕŕĩƀļë film": "a terrible film",
    "the b4nk's door": "the bank's door",
    "w i n   £ 5 0 0   n o w": "win £500 now",
    "an elbirret film": "an terrible film",
    "so manyfaults, hard tobuy": "so many faults, hard to buy",
    "a pl3siosaur and a q u o k k a": "a plesiosaur and a quokka",
    "It is n0t good": "It is not good",
}
CLEAN = [
    "",
    "The pass is nonrenewable, unassignable and inarguably nontransferable.",
    "I didn t stay, and won`t return.",
    "The ileum showed hyperplasia with dysphonia.",
    "Stir in the chervil, gochujang and shallots.",
    "Olga Wintr met Mr. Bakker and Siobhan Tierny at PeopleSoft.",
    "Flight BA117 leaves gate A4 at 10am, for $5 or 50p or 3k.",
    "My iPhone 4s plays mp3 and h264 on win32, in python3, over IPv6.",
    "R2D2 and C3PO saw S01E05 on a PS5, with an i7, 1st and 3rd.",
    "Order 5X7-B2K, ref a3f9c2e1, weighs 5lbs and is 4x4.",
    "c u l8r m8, gr8 2 c u 2nite, thx, lol, brb, tmrw",
    "The U.S.A. and the F.B.I., e.g. at 5 p.m., R.I.P. J. R. R. Tolkien",
    "Pick a, c, e or x y z, where a + b = c and 1 2 3 4.",
    "See https://exmple.org/fr33, amazon.it, bnd.de, b0b@exmple.com, @jhon_d0e and #freeprize.",
    "Buy $ALE, press W A S D, and work out 5*3*2, x**2.",
    "Call get_or_create or os.path.join on report_final.pdf, with max_line_length set.",
    "A state-of-the-art e-mail fund-raiser, by co-operation and/or **bold** *text*.",
    "It ends.\\nVery well, quot;our caf\\u00e9 &amp; bar",
    "José sent his résumé from a café in São Paulo to Zoë.",
    unicodedata.normalize("NFD", "A naïve café owner in Việt Nam, on Đường Lê Lợi"),
    "Das ist ein sehr schöner Film, aber leider viel zu lang. Viel Spaß!",
    "Les océans sont pleins de polluants, et personne ne bouge.",
    "Bu film gerçekten çok kötü ve sıkıcı, hiç beğenmedim.",
    "Trop horrible",
    "Pues es que no se si va bien",
    "An iTrip from Wal-Mart's shelf, for RIM.TO",
    "Это очень хороший фильм, а сор и роса тут ни при чём.",
    "Сор",
    "The ТАСС report says ΚΑΙ.",
    "این فیلم را نمی\u200cپسندم",
    "אני אוהב את \u2066iPhone 15\u2069 מאוד\u200f.",
    "He said \u202bשלום עולם\u202c and left.",
    "क्\u200dष और ＮＨＫのニュース 葛\U000e0100城",
    "The α particles bind ERα at 5μm, where 𝑥 + 𝑦 = 𝑧 in m², Nº 7, Acme™.",
    "Our family 👨‍👩‍👧 👍🏽 loved it ❤️ 1️⃣ ℹ️ 🅰️ 🏳️‍🌈 🧑🏽‍🚀",
    "Go 🇫🇷🇪🇪 🇺🇸🇬🇧🇩🇪 and 🏴" + in_tags("gbwls") + "\U000e007f",
    "I ❤️ pizza and 🍺 beer, good😀day",
]


@pytest.mark.parametrize("text", DELIBERATE, ids=range(len(DELIBERATE)))
def test_a_deliberate_disguise_is_read_and_suspected(text):
    (result,) = decode([text])
    assert result.text == DELIBERATE[text]
    assert result.suspicion > 0.5


@pytest.mark.parametrize("font", FONTS)
def test_every_font_is_read(font):
    (result,) = decode([in_font("a quiz for the jovial vexing bumpkins, dozy wolf", font)])
    assert result.text.lower() == "a quiz for the jovial vexing bumpkins, dozy wolf"
    assert result.suspicion > 0.5


@pytest.mark.parametrize("text", EVERYDAY)
def test_other_disguises_and_slips_are_read(text):
    assert read(text) == EVERYDAY[text]


def test_a_slip_raises_little_suspicion_and_padding_hides_no_disguise():
    plain, slip, padded = decode(["It was terrible.", "It was terrbile.", "It was t3rrible." + " It is so." * 500])
    assert plain.suspicion < slip.suspicion < 0.5 < padded.suspicion


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_clean_text_stays(text):
    assert decode([text]) == [unswap.Repaired(text, [], 0.03)]


def test_a_disguise_makes_its_neighbours_likelier_to_be_one():
    assert read("It takes 1s to load") == "It takes 1s to load"
    assert read("Th1s 1s gr3at") == "This is great"


def test_a_close_call_has_runners_up():
    sure, close, unclear = decode.decode(["a terrbile day", "a terrbile, bttr day", "the st**k"])
    assert sure.runners_up(3) == []
    assert close.text == "a terrible, better day"
    assert {"a terrible, butter day", "a terrible, bitter day"} <= set(close.runners_up(5))
    assert len(close.runners_up(1)) == 1
    assert unclear.text == "the st**k"
    assert "the stock" in unclear.runners_up(5)


def test_the_threshold_is_the_least_confidence():
    (edit,) = decode(["a bttr day"])[0].edits
    assert 0.5 <= edit.confidence < 1
    assert unswap.Decoder(threshold=edit.confidence + 0.001)(["a bttr day"])[0].edits == []


PIECES = [*DELIBERATE, *EVERYDAY, *CLEAN, *" \n.*@İ\u202e\u202c\u2067\u2069\u200b\u0301\ud83d\0", in_tags("hi you")]
CUT_PIECES = st.tuples(st.sampled_from(PIECES), st.integers(0, 12), st.integers(1, 40))
MESSY = st.lists(CUT_PIECES.map(lambda cut: cut[0][cut[1] :][: cut[2]] or cut[0]) | st.text(max_size=3), max_size=8)


@settings(max_examples=400)
@given(MESSY.map("".join))
def test_the_edits_are_the_whole_difference(text):
    (result,) = decode([text])
    assert all(text[edit.start : edit.end] == edit.old != edit.new for edit in result.edits)
    assert all(first.end <= second.start for first, second in pairwise(result.edits))
    assert applied(text, result.edits) == result.text
    assert 0 < result.suspicion <= 1


def test_edits_of_edits_keep_their_offsets_in_the_original():
    first = Decoded.untouched("aa bb cc dd").then([Finding(0, 2, "", 0), Finding(3, 5, "b b", 0, confidence=0.6)])
    second = first.then([Finding(3, 7, "X", 0), Finding(8, 10, "Y", 0)])
    assert second.text == " b X Y"
    assert [(edit.start, edit.old, edit.new, edit.confidence) for edit in second.edits] == [
        (0, "aa", "", 1),
        (3, "bb cc", "b X", 0.6),
        (9, "dd", "Y", 1),
    ]


def test_a_result_depends_on_its_text_alone():
    texts = [*DELIBERATE, *EVERYDAY, *CLEAN]
    assert decode(texts) == [unswap.Decoder()([text])[0] for text in texts]


def test_a_text_at_the_limit_is_read_and_a_longer_one_refused():
    copies = MAX_CHARACTERS // len("y o u r b a n k ")
    assert read("y o u r b a n k " * copies) == "your bank " * copies
    with pytest.raises(unswap.InputError, match="limit"):
        decode(["a" * (MAX_CHARACTERS + 1)])
    with pytest.raises(unswap.InputError, match="list of texts"):
        decode("one string")


def test_a_run_of_combining_marks_is_lifted_without_being_sorted(monkeypatch):
    lengths = []
    normalize = unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    marks = "\u0300\u0323" * 5000
    assert read(f"go{marks}od") == "good"
    read(f"gо{marks}od сó\u0300r")
    assert 0 < max(lengths) < 50


def test_another_language_brings_its_own_words():
    german = replace(
        ENGLISH, code="de", alphabet=ENGLISH.alphabet + "äöü", stop_lists={"own": frozenset(["das", "ist"])}
    )
    decoder = unswap.Decoder(language=german)
    assert decoder(["Das ist s c h ö n und w1rklich gefährlch"])[0].text == "Das ist schön und wirklich gefährlich"
    assert decoder.describe()["revision"] is None


def test_it_is_saved_with_its_settings_and_revision(tmp_path):
    defended = unswap.defend(keywords, unswap.Decoder(threshold=0.7))
    unswap.save(defended, tmp_path / "saved")
    opened = unswap.defend(keywords, tmp_path / "saved")
    assert opened.describe().repair == defended.describe().repair
    assert opened.describe().repair["threshold"] == 0.7
    assert opened.describe().repair["revision"]
    assert opened.logits(["a gr3at film"]).argmax() == 1 != unswap.load(keywords).logits(["a gr3at film"]).argmax()


WITHOUT_TORCH = """
import json, sys
from fastapi.testclient import TestClient
import uvicorn
import unswap
from unswap.cli import main

def ask(server, sockets):
    with TestClient(server.config.app) as client:
        print(client.post("/repair", json={"inputs": "s3rved"}).json()["repaired_text"])

uvicorn.Server.run = ask
print(unswap.Decoder()(["c4lled"])[0].text)
for command in "repair - --repair decode", "serve --repair decode --port 0":
    try:
        main(command.split())
    except SystemExit as end:
        assert not end.code
print(json.dumps(sorted({"torch", "transformers"} & set(sys.modules))))
"""


def test_it_runs_without_torch_in_python_and_in_both_commands():
    run = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], input="p1ped\n", capture_output=True, text=True)
    assert run.stdout.split() == ["called", "piped", "served", json.dumps([])], run.stderr


def test_the_command_refuses_a_setting_that_the_decoder_lacks(command, tmp_path):
    (tmp_path / "in.txt").write_text("A text.\n")
    code, _, error = command("repair", "in.txt", "--repair", "decode", "--every", 4)
    assert code == 2
    assert "no setting 'every'" in error
