import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY

from unswap import InputError, load_lexicon
from unswap.language.english.language import DATA
from unswap.language.english.wordnet import wordnet
from unswap.language.lexicon import WordVectors

GLOVE = "Good 0 1 0\ngood 1 0 0\nfine 0.9 0.1 0\n, 1 1 1\nat home 1 0 0\nbad -1 0 0\n"


def test_the_built_in_lexicon():
    lexicon = load_lexicon()
    assert len(lexicon.words) >= 60_000 and sum(path.stat().st_size for path in DATA.iterdir()) <= 16e6
    terrible, unknown = lexicon.neighbors(["Terrible", "zzqx"])
    assert {"awful", "horrible"} <= {word for word, _ in terrible[:5]} and len(terrible) == 50 and unknown == []
    assert (lexicon.cosines("good", ["bad", "great"]) > 0.5).tolist() == [False, True]


def test_wordnet():
    english = wordnet()
    assert {"film", "movie", "shoot"} <= set(english.synonyms("Films")) and "run" in english.synonyms("ran")
    assert english.are_antonyms("good", "bad") and english.are_antonyms("superb", "awful")
    assert not english.are_antonyms("good", "fine")
    assert english.same_class("movie", "eat") and not english.same_class("movie", "quickly")


def test_cosine_moments_equal_those_of_the_full_matrix():
    lexicon = WordVectors("", list(map(str, range(50))), np.random.default_rng(0).normal(0.2, 1, (50, 8)))
    matrix = lexicon.vectors @ lexicon.vectors.T
    assert lexicon.cosine_moments == pytest.approx((matrix.mean(), matrix.std()), abs=1e-5)


def test_users_formats(tmp_path):
    (tmp_path / "glove.txt").write_text(GLOVE)
    (tmp_path / "word2vec.vec.gz").write_bytes(gzip.compress(("6 3\n" + GLOVE).replace("\n", " \r\n").encode()))
    (tmp_path / "table.json").write_text(json.dumps({"Good": ["fine", "bad"]}), encoding="utf-8-sig")
    with zipfile.ZipFile(tmp_path / "vectors.txt.zip", "w") as archive:
        archive.writestr("vectors.txt", GLOVE)
        archive.writestr("__MACOSX/._vectors.txt", "junk")
    load_lexicon(tmp_path / "glove.txt").save(tmp_path / "built.npz")
    for path in tmp_path.iterdir():
        lexicon = load_lexicon(path)
        assert [word for word, _ in lexicon.neighbors(["GOOD"])[0]] == ["fine", "bad"]
        assert lexicon.name.startswith(path.name)


@pytest.mark.parametrize(("name", "content"), [("a.txt", "a 1 2 3\nb 1 2\n"), ("a.txt", "a b c\n"), ("a.json", "[1]")])
def test_bad_lexicons(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="Cannot read the lexicon"):
        load_lexicon(tmp_path / name)


@pytest.mark.download
@pytest.mark.skipif(not Path("/usr/share/wordnet/data.noun").exists(), reason="needs wordnet-base")
def test_building_fits_wordnet_and_adds_domain_words(command, tmp_path):
    (tmp_path / "start.txt").write_text("good 1 0\nbad 1 0\n")
    (tmp_path / "words.txt").write_text("Kubectl\n")
    assert (
        command(
            "lexicon", "build", "--out", "new.npz", "--words", "words.txt", "--vectors", "start.txt", "--encoder", TINY
        )[0]
        == 0
    )
    lexicon = load_lexicon(tmp_path / "new.npz")
    antonym, synonym = lexicon.cosines("big", ["small", "large"])
    assert "kubectl" in lexicon and antonym < 0.5 < synonym
    code, out, _ = command("lexicon", "neighbors", "movie", "--lexicon", "new.npz", "-n", 5)
    assert code == 0 and "film\t" in out
