"""Every example in a docstring runs, and every exported name has one."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import lexjax

ROOT = Path(lexjax.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", lexjax.__all__)
def test_each_exported_name_has_an_example_and_each_function_its_arguments(name):
    exported = getattr(lexjax, name)
    text = inspect.getdoc(exported)
    assert ">>>" in text
    if inspect.isfunction(exported):
        described = re.findall(r"^    ([\w, ]+):", text.partition("Args:")[2], re.MULTILINE)
        assert set(inspect.signature(exported).parameters) <= set(", ".join(described).split(", "))
