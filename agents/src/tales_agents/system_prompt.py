"""The `--system-prompt` flag."""

from argparse import ArgumentTypeError, _ActionsContainer
from dataclasses import dataclass
from pathlib import Path

from pydantic import InstanceOf

from tales.errors import UsageError


@dataclass(frozen=True)
class _Prompt:
    """Read once, with the flags: every episode has the same text, on any machine."""

    text: str


SystemPromptFlag = InstanceOf[_Prompt] | Path | None


def add_system_prompt_argument(group: _ActionsContainer) -> None:
    help = "a system prompt in place of the agent's own"
    group.add_argument("--system-prompt", type=_read_argument, metavar="FILE", help=help)


def system_prompt_of(flag: SystemPromptFlag, default: str) -> str:
    prompt = _read(flag) if isinstance(flag, Path) else flag
    return prompt.text if prompt else default


def _read_argument(path: str) -> _Prompt:
    try:
        return _read(Path(path))
    except UsageError as error:
        raise ArgumentTypeError(str(error)) from None


def _read(path: Path) -> _Prompt:
    try:
        return _Prompt(path.expanduser().read_text(encoding="utf-8-sig").strip())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"--system-prompt takes a text file, and {path} can't be read: {cause}.") from None
