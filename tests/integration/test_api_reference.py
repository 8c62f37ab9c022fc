"""The pages of docs/api, and the docstrings that they are made from."""

import runpy
from importlib import import_module
from types import SimpleNamespace

import pytest

from support.needs import ROOT


@pytest.fixture(scope="module")
def script():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/api_reference.py")))


@pytest.mark.slow
def test_the_api_reference_is_current(script):
    stored = {path: path.read_text(encoding="utf-8") for path in script.FOLDER.iterdir()}
    pages = script.reference()
    stale = sorted(path.name for path in stored | pages if stored.get(path) != pages.get(path))
    assert stale == [], "run scripts/api_reference.py"


def test_every_public_name_method_and_property_has_a_docstring(script):
    assert script.undocumented() == []


def test_the_reference_finds_the_names_that_python_does(script):
    assert {"tales.env", "tales_benchmark", "tales_jvm.java"} <= script.public_modules().keys()
    modules = dict(script.public_modules())
    openenv = modules.pop("tales_openenv.command")  # it can't be installed here
    assert list(map(str, openenv.exports)) == ["add_arguments", "run"]
    assert "TalesEnv" in map(str, modules.pop("tales_verifiers").exports)  # nor can this
    for name, module in modules.items():
        assert sorted(map(str, module.exports)) == sorted(import_module(name).__all__)
