"""Write a report's file whole or not at all."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tales import files
from tales.errors import UsageError
from tales.store import MANIFEST


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` once it is complete."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():  # a pipe or a device
        yield path
        return
    target = path.resolve()
    if _belongs_to_a_run(target):
        raise UsageError(f"{path} would be taken for part of a stored run. Write somewhere else.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(target) as draft:
            yield draft
    except OSError as error:
        raise UsageError(f"Can't write {path}: {error.strerror or error}. Choose another place.") from error


@contextmanager
def text_file(path: Path | None) -> Iterator[TextIO]:
    """The file to write, or standard output if there is none."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield file


def _belongs_to_a_run(path: Path) -> bool:
    return path.name == MANIFEST or (path.parent.name == "episodes" and (path.parents[1] / MANIFEST).exists())
