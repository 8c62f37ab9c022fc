"""The `--system-prompt` flag."""

import hashlib
from argparse import ArgumentTypeError
from dataclasses import dataclass
from pathlib import Path

from pydantic import InstanceOf

from tales.errors import UsageError
from tales.text import storable
from tales_hosting.arguments import Flags
from tales_hosting.text import read_system_prompt


@dataclass(frozen=True)
class _Prompt:
    """Read once, with the flags: every episode has the same text, on any machine."""

    text: str
    name: str


Flag = InstanceOf[_Prompt] | Path | None


def add_argument(group: Flags) -> None:
    help = "a system prompt in place of the agent's own"
    group.add_argument("--system-prompt", type=_read_argument, metavar="FILE", help=help)


def text_of(flag: Flag, default: str) -> str:
    if isinstance(flag, Path):
        return _read(flag)
    return flag.text if flag else default


def params(prompt: str) -> dict[str, str]:
    """What stands for the prompt in a run's identity."""
    return {"system_prompt_sha256": hashlib.sha256(prompt.strip().encode()).hexdigest()}


def labels(flag: Flag) -> dict[str, str]:
    """What stands for the prompt in a run's label."""
    return {"system_prompt_sha256": storable(flag.name) if flag else "default"}


def _read(path: Path) -> str:
    if not (text := read_system_prompt(path)):
        raise UsageError(f"--system-prompt {path} is empty. Write the prompt in it, or leave the flag out.")
    return text


def _read_argument(path: str) -> _Prompt:
    try:
        return _Prompt(_read(Path(path)), Path(path).name)
    except UsageError as error:
        raise ArgumentTypeError(str(error)) from None
