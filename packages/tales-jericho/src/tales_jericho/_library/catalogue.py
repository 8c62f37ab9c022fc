"""The stories of the library. Their files belong to their authors, and are downloaded on first use."""

import csv
from pathlib import Path
from typing import NamedTuple, cast
from urllib.parse import quote

from tales.adapter import Split
from tales.data import File

CATALOGUE = Path(__file__).with_name("catalogue.csv")
"""Made by `scripts/catalogue_stories.py`."""
SUITE = Path(__file__).with_name("stories.toml")
_SOURCE = (
    "https://github.com/BYU-PCCL/z-machine-games/raw/d69c48f6eee6fb50e85505166aea0b40623e370b"
    "/the-large-game-collection"
)


class Entry(NamedTuple):
    """One row of the catalogue. Its scores are the story's own."""

    name: str
    file: str
    md5: str
    title: str
    author: str
    split: Split
    start: int
    """The points that a player has for doing nothing."""
    maximum: int
    reached: int
    """The score at the end of the route."""
    wins: bool
    route: str
    """Commands, with `/` between them."""

    @property
    def download(self) -> File:
        return story_file(self.file, self.md5)


def story_file(file: str, md5: str) -> File:
    return File(f"{_SOURCE}/{quote(file)}", f"stories/{file}", f"md5:{md5}")


def read_catalogue() -> dict[str, Entry]:
    _, *rows = csv.reader(CATALOGUE.read_text(encoding="utf-8").splitlines())
    entries = (
        Entry(
            name,
            file,
            md5,
            title,
            by,
            cast(Split, split),
            int(start),
            int(most),
            int(got),
            won == "yes",
            route,
        )
        for name, file, md5, title, by, split, start, most, got, won, route in rows
    )
    return {entry.name: entry for entry in entries}
