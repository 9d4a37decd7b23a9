import pickle

import pytest
from conftest import keywords

import unswap
from unswap.errors import InputError, RunError, excerpt, without_keywords


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ("Name it with --text-column.", "text_column="),
        ("Give either -n or --all.", "n=, n=None"),
        ("Say which with --header or --no-header.", "header=, header=False"),
        ("The model's --attack isn't known.", "attacks="),
        ("Use --label-map='a=' or --label-map 'a=b'.", "label_map="),
        ("The text 'try --force' needs --separator.", "separator="),
        ("""The text "don't --force" needs --separator.""", "separator="),
    ],
)
@pytest.mark.parametrize("kind", [InputError, RunError])
def test_python_callers_are_told_the_keywords(kind, message, named):
    assert str(kind(message)) == f"{message} (In Python: {named})"
    assert without_keywords(str(kind(message))) == message
    assert str(pickle.loads(pickle.dumps(kind(message)))) == str(kind(message))  # as Ray's workers send it


@pytest.mark.parametrize(
    "text", ["run --force", "it's --force", "'a' \" --force", "go --force " * 50, " (In Python: a=)", b"a --force"]
)
def test_users_text_is_neither_a_flag_nor_a_keyword(text):
    message = f"Row 3 of /data/--raw/a--b.csv holds {excerpt(text)} -- its label is -1."
    assert str(InputError(message)) == message
    assert without_keywords(message) == message


def test_a_message_inside_another_has_its_keywords_at_the_end():
    inner = InputError("Lower --timeout.")
    assert str(RunError(f"{inner} Or drop --ray.")) == "Lower --timeout. Or drop --ray. (In Python: timeout=, ray=)"


def test_the_command_prints_flags_and_python_keywords_too(command, reviews):
    with pytest.raises(InputError, match=r"^--text-column 'x' .* \(In Python: text_column=\)$") as raised:
        unswap.audit(keywords, reviews, text_column="x")
    _, _, err = command("audit", "conftest:keywords", reviews, "--text-column", "x")
    assert err == f"Error: {raised.value.args[0]}\n"
    assert "text_column" not in err
