"""The `--examples` flag: worked examples for every game, or for each kind of game."""

import re
from argparse import ArgumentTypeError
from collections.abc import Collection
from pathlib import Path

from tales.errors import UsageError
from tales.text import read_text, storable

FALLBACK = "default"
_JSON = re.compile(r'(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\[\s*"(?:[^"\\]|\\.)*"\s*(,\s*"|\]\Z)')
"""How a JSON or JSON Lines file of texts begins."""
_BOATHOUSE = """\
You are in a boathouse. You see a locker and a workbench. A jetty lies to the east.
Your task is to put an oar in the canoe.
> think: I need an oar, and then the canoe. The locker is a likely place for an oar.
OK.
> open locker
You open the locker. In it you see a rope and an oar.
> take oar
You take the oar.
> think: I have the oar. There is no canoe here, so I will try the jetty.
OK.
> go east
You are on the jetty. A canoe is tied to it.
> put oar in canoe
You put the oar in the canoe. The task is done."""


class Examples(dict[str, str]):
    """Texts, by a part of the names of the games that each is for. They are read once, with the flags."""

    name = "default"
    """That of their file or folder."""


BUILT_IN = Examples({FALLBACK: _BOATHOUSE})


def read(path: str | Path) -> Examples:
    place = Path(path).expanduser()
    if place.is_dir():
        files = {storable(file.stem): file for file in sorted(place.glob("[!.]*.txt"))}
    else:
        files = {FALLBACK: place}
    if not files:
        raise UsageError(f"--examples {place} has no .txt file. Add one, such as {FALLBACK}.txt.")
    examples = Examples({name: read_text(file, "--examples ").strip() for name, file in files.items()})
    if empty := [files[name] for name, text in examples.items() if not text]:
        raise UsageError(f"--examples {empty[0]} is empty. Write an example in it.")
    if raw := [files[name] for name, text in examples.items() if _JSON.match(text)]:
        raise UsageError(
            f"--examples {raw[0]} is JSON, which the model would get as it is. Give a file of plain text, "
            "or a folder with a .txt file for each kind of game, named with a part of the game's name, such "
            f"as PickClean.txt, and {FALLBACK}.txt for the rest."
        )
    examples.name = storable(place.absolute().name)
    return examples


def read_argument(path: str) -> Examples:
    try:
        return read(path)
    except UsageError as error:
        raise ArgumentTypeError(str(error)) from None


def choose(names: Collection[str], game: str) -> str:
    """The name that is a part of the game's. One that is a part of another such name gives way to it."""
    fitting = {name: key for name in names if (key := _letters(name)) and key in _letters(game)}
    best = [a for a, key in fitting.items() if not any(key in k and key != k for k in fitting.values())]
    if len(best) > 1:
        raise UsageError(
            f"--examples has both {best[0]}.txt and {best[1]}.txt for {game}. "
            "Rename one with a longer part of the name of the game that it is for."
        )
    if not best and FALLBACK not in names:
        raise UsageError(
            f"--examples has no file for {game}. Add one that is named with a part of that name, "
            f"or {FALLBACK}.txt."
        )
    return best[0] if best else FALLBACK


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
