"""The benchmarks and tools need data and time, so only their imports are checked."""

import ast
import pkgutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("script", [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("tools/*.py")], ids=lambda p: p.name)
def test_what_a_script_imports_from_unswap_exists(script):
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("unswap"):
            for alias in node.names:
                assert pkgutil.resolve_name(f"{node.module}.{alias.name}") is not None
