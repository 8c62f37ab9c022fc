"""The optional libraries: whether each is installed, and how to add it."""

from importlib.util import find_spec

from tales.errors import Unavailable

EXTRAS = {
    "wandb": "wandb",
    "ray": "ray",
    "parquet": "pyarrow",
    "figures": "matplotlib",
    "web": "tales_web",
    "submissions": "fastmcp",
}
"""Each extra, with a module that it brings."""


def is_installed(extra: str) -> bool:
    spec = find_spec(EXTRAS[extra])
    return bool(spec and spec.origin)  # a folder of W&B's logs passes for a package with no origin


def how_to_install(extra: str) -> str:
    return f"In a clone of TALES, `uv sync --inexact --extra {extra}` adds it."


def require_extra(extra: str, needed_by: str, otherwise: str = "") -> None:
    if not is_installed(extra):
        raise Unavailable(f"{needed_by} needs the {extra} extra. {how_to_install(extra)} {otherwise}".strip())
