"""A TOML file that describes a model."""

import pytest

import unswap
from unswap.models.model_file import read_model_file

ZERO_SHOT = 'kind = "zero-shot"\nmodel = "owner/name"\nlabels = ["a", "é"]\n'


def written(tmp_path, content):
    path = tmp_path / "guard.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("content", [ZERO_SHOT, "\ufeff" + ZERO_SHOT.replace("\n", "\r\n")])
def test_it_holds_the_arguments_of_its_class(tmp_path, content):
    assert read_model_file(written(tmp_path, content)) == unswap.ZeroShot("owner/name", ["a", "é"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a `kind`"),
        ('kind = "pickle"', "zero-shot, prompted, endpoint"),
        ("kind = zero-shot", r"not valid TOML.*line 1"),
        (ZERO_SHOT.encode("utf-16"), "not in UTF-8"),
        (ZERO_SHOT + "multilabel = true", "unknown setting 'multilabel'.*multi_label"),
        (ZERO_SHOT + 'multi_label = "false"', "must be true or false"),
        (ZERO_SHOT + "max_length = true", "must be a whole number"),
        ('kind = "zero-shot"\nmodel = "a"\nlabels = "a,b"', "must be a table or a list"),
        ('kind = "prompted"\nmodel = "a"\n[labels]\nprompt = "{text}"', "needs the setting `prompt`"),
        (ZERO_SHOT.replace("owner/name", "./absent"), "no model folder"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(unswap.InputError, match=message):
        unswap.load(written(tmp_path, content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(unswap.InputError, match=r"Cannot read .*absent\.toml"):
        unswap.load(tmp_path / "absent.toml")


def test_it_imports_nothing_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "beside.py").write_text("open('ran', 'w').close()\nmodel = None\n")
    with pytest.raises(unswap.InputError, match="Cannot load the model beside:model"):
        unswap.load(written(tmp_path, ZERO_SHOT.replace("owner/name", "beside:model")))
    assert not (tmp_path / "ran").exists()
