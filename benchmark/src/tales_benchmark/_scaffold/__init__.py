"""Writes a new adapter's package from `templates/`."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from tales import registry
from tales.errors import UsageError

_FILES = (
    "README.md",
    "pyproject.toml",
    "src/$module/__init__.py",
    "src/$module/adapter.py",
    "src/$module/game.py",
    "tests/test_adapter.py",
)
# `tales-NAME` would replace one of our own packages, or tale-suite's.
_OURS = ["agents", "all", "benchmark", "core", "course", "frotz", "hosting", "inspect", "jvm", "mcp"]
_OURS += ["models", "openenv", "suite", "twx", "verifiers", "web"]
_LONGEST_NAME = 40


def write_package(name: str, folder: Path | None = None) -> tuple[Path, str]:
    """Return the package's folder and its framework's name."""
    if len(name) > _LONGEST_NAME or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UsageError(
            f"{name!r} can't name an adapter. Use up to {_LONGEST_NAME} letters and digits, starting with a "
            "letter, with '-' or '_' between words: for example, word-maze. --out chooses the folder."
        )
    framework = name.lower().replace("-", "_").removeprefix("tales_")
    title = framework.title().replace("_", "")
    values = {
        "framework": framework,
        "package": f"tales-{framework.replace('_', '-')}",
        "module": f"tales_{framework}",
        "adapter": f"{title}Adapter",
        "game": f"{title}Vault",
    }
    if not title[0].isalpha():
        raise UsageError(f"{name!r} can't name an adapter. Put a letter after 'tales-'.")
    folder = folder or Path(values["package"])
    if folder.is_file() or (folder.is_dir() and any(path.name != ".git" for path in folder.iterdir())):
        raise UsageError(f"{folder} already exists. Move it away, or give a new folder with --out.")
    if {framework, values["game"].lower()} & _taken():
        raise UsageError(
            f"The name {framework} is taken by a package, a framework or a game. Choose another."
        )
    for file in _FILES:
        target = folder / Template(file).substitute(values)
        template = files(__name__).joinpath("templates", f"{target.name}.tmpl").read_text(encoding="utf-8")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(template).substitute(values), encoding="utf-8")
    return folder, framework


def _taken() -> set[str]:
    names = {*_OURS, *registry.SUITE, *registry.broken()}
    for framework, adapter in registry.adapters().items():
        names.update((framework, *adapter.aliases))
        names.update(name for game in adapter.games for name in (game.name, *game.aliases))
    return {name.lower().replace("-", "_") for name in names}
