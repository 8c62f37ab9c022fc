"""What each package may import, read from its source, so that lazy imports count too."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.metadata import packages_distributions
from importlib.util import find_spec

import pytest

from support.needs import ROOT

PACKAGES = sorted([*ROOT.glob("packages/*"), ROOT / "agents", ROOT / "benchmark"])
HELPERS = {"tales-core", "tales-frotz", "tales-hosting", "tales-jvm", "tales-models"}


def canonical(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def project(folder):
    """Its metadata, with the requirements in which the build fills in the version."""
    file = tomllib.loads((folder / "pyproject.toml").read_text())
    hooks = file["tool"]["hatch"].get("metadata", {}).get("hooks", {})
    return file["project"] | hooks.get("uv-dynamic-versioning", {})


@pytest.fixture(scope="module")
def owners():
    ours = {next((folder / "src").glob("tales*")).name: [project(folder)["name"]] for folder in PACKAGES}
    # fastmcp installs fastmcp-slim, and the others may not be installed here.
    return (
        packages_distributions()
        | ours
        | {name: [name] for name in ("fastmcp", "httpx", "openenv", "verifiers")}
    )


def imported(folder):
    for path in (folder / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())) if "_template" not in path.parts else ():
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize("folder", PACKAGES, ids=lambda folder: folder.name)
def test_a_package_declares_what_it_imports(folder, owners):
    metadata = project(folder)
    extras = [name for extra in metadata.get("optional-dependencies", {}).values() for name in extra]
    declared = set(map(canonical, [metadata["name"], *metadata["dependencies"], *extras]))
    modules = set(imported(folder)) - sys.stdlib_module_names
    if folder.name == "tales-core":
        modules.remove("llm")  # tales.utils needs it only when it is handed one of llm's models
    assert {
        module for module in modules if declared.isdisjoint(map(canonical, owners.get(module, ())))
    } == set()


@pytest.mark.parametrize("folder", PACKAGES, ids=lambda folder: folder.name)
def test_packages_meet_only_in_core_and_the_helpers(folder):
    siblings = {name for name in map(canonical, project(folder)["dependencies"]) if name.startswith("tales")}
    assert siblings <= HELPERS


# tales-hosting is the half of core that only commands need, so it alone sees core's insides.
@pytest.mark.parametrize(
    "folder", [each for each in PACKAGES if each.name != "tales-hosting"], ids=lambda folder: folder.name
)
def test_a_package_imports_only_the_public_names_of_another(folder):
    (own,) = (path for path in (folder / "src").glob("tales*") if (path / "__init__.py").exists())
    nodes = (node for path in own.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    private = set()
    for node in (node for node in nodes if isinstance(node, ast.ImportFrom) and not node.level):
        if node.module.startswith("tales") and node.module.partition(".")[0] != own.name:
            for name in {alias.name for alias in node.names} - {"*", "__all__"}:
                module = import_module(node.module)
                submodule = hasattr(module, "__path__") and find_spec(f"{node.module}.{name}")
                if "._" in f"{node.module}.{name}" or not (
                    submodule or name in getattr(module, "__all__", ())
                ):
                    private.add(f"{node.module}.{name}")
    assert private == set()


@pytest.mark.parametrize("folder", [*PACKAGES, ROOT], ids=lambda folder: project(folder)["name"])
def test_a_package_pins_its_siblings_to_its_own_version(folder):
    metadata = project(folder)
    extras = [name for extra in metadata.get("optional-dependencies", {}).values() for name in extra]
    siblings = [name for name in (*metadata["dependencies"], *extras) if name.startswith("tales-")]
    assert "version" in metadata["dynamic"]
    assert [name for name in siblings if "=={{ version }}" not in name] == []


@pytest.mark.parametrize("first", ["tales_jericho", "tales_frotz", "tales_jvm.java", "tales_twx._adapter"])
def test_every_game_is_registered_whichever_package_is_imported_first(first):
    code = f"import {first}, gymnasium as gym, tales; [gym.spec(f'tales/{{e}}-v0') for e in tales.envs]"
    said = subprocess.check_output([sys.executable, "-W", "error", "-c", f"{code}; print(len(tales.envs))"])
    assert int(said) == 122


def test_the_meta_package_forwards_every_extra():
    """But for `serving`, which our servers bring. `inspect` is a package of its own."""
    extras = {extra for folder in PACKAGES for extra in project(folder).get("optional-dependencies", {})}
    assert set(project(ROOT)["optional-dependencies"]) == extras - {"serving"} | {"inspect"}
