"""Whatever a command can do, its function can, and `help()` explains it."""

import inspect
import re
from dataclasses import fields

import pytest
from typer.main import get_command

import unswap
from unswap.cli import app
from unswap.errors import keyword_of
from unswap.repairs import REPAIRS, settings_of
from unswap.repairs.options import SETTINGS, RepairOptions
from unswap.serving.limits import ServerLimits

# Each command's function, and the class whose fields that takes as further keywords.
FUNCTIONS = {
    "audit": (unswap.audit, unswap.Layout),
    "harden": (unswap.harden, unswap.Layout),
    "train": (unswap.train, unswap.Layout),
    "fit": (unswap.fit_repair, unswap.Layout),
    "repair": (unswap.repair_file, unswap.Layout),
    "analyze landscape": (unswap.loss_landscape, unswap.Layout),
    "analyze drift": (unswap.feature_drift, unswap.Layout),
    "serve": (unswap.serve, ServerLimits),
    "report": (unswap.report, None),
    "export": (unswap.export, None),
}
REPAIR_OPTIONS = {field.name for field in fields(RepairOptions)}
EXPORTS = sorted(set(unswap.__all__) - {"__version__"})


def options_of(words):
    command = get_command(app)
    for word in words.split():
        command = command.commands[word]
    return command.params


def keyword_for(option):
    """As an error names it to a Python caller."""
    return keyword_of(option.opts[0]).partition("=")[0]


def keywords_of(function, more):
    parameters = inspect.signature(function).parameters.values()
    named = {parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD}
    if len(named) < len(parameters):
        named |= {field.name for field in fields(more)}
    return named


@pytest.mark.parametrize("words", FUNCTIONS)
def test_every_option_of_a_command_is_a_keyword_of_its_function(words):
    wanted = set(map(keyword_for, options_of(words)))
    assert wanted - keywords_of(*FUNCTIONS[words]) == set()


def test_a_number_that_the_help_gives_as_a_default_is_the_functions():
    shown = {}
    real = {}
    for words, (function, _) in FUNCTIONS.items():
        parameters = inspect.signature(function).parameters
        for option in options_of(words):
            number = re.search(r"\[default: ([\d.e-]+)\]", option.help or "")
            if number and option.name not in REPAIR_OPTIONS:
                shown[words, option.name] = float(number[1])
                real[words, option.name] = parameters[keyword_for(option)].default
    assert shown == real != {}


@pytest.mark.parametrize("option", sorted(REPAIR_OPTIONS))
def test_every_option_that_tunes_a_repair_is_a_setting_of_one(option):
    settings = {name for kind in REPAIRS for name in settings_of(kind)}
    assert SETTINGS.get(option, option) in settings


def shortcomings(name):
    """What the docstring of an exported name lacks. A protocol takes no arguments, and needs only an example."""
    exported = getattr(unswap, name)
    docstring = exported.__doc__ or ""
    if not docstring or docstring.startswith(f"{name}("):  # a dataclass makes one from its signature
        return ["a docstring"]
    lacking = [] if re.search(r"^\s*Example:$", docstring, re.M) else ["Example:"]
    if getattr(exported, "_is_protocol", False):
        return lacking
    arguments = docstring.partition("Args:")[2]
    parameters = ["message"] if name.endswith("Error") else inspect.signature(exported).parameters
    for parameter in parameters:
        if not re.search(rf"^\s*(\w+, )*\**{parameter}(, \w+)*:", arguments, re.M):
            lacking.append(f"Args: {parameter}")
    return lacking


@pytest.mark.parametrize("name", sorted(EXPORTS))
def test_every_export_has_its_arguments_and_an_example(name):
    assert shortcomings(name) == []
