"""For writing a command: types for its flags, plain messages on stderr, and the signals that stop it."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from tales.errors import TalesError
from tales.text import plain

__all__ = [
    "DISGUISE",
    "ENGINE_OPTION",
    "exit_code",
    "handle_stop_signals",
    "run_alone",
    "say",
    "show_logs",
    "whole_number",
]


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    """Return an argparse `type` that takes the numbers from `least` to `most`, and rejects the rest."""

    def parse(text: str) -> int:
        if text.isdecimal() and int(text) >= least and (most is None or int(text) <= most):
            return int(text)
        bounds = f"{least} or more" if most is None else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {bounds}")

    return parse


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as simplifications=easy")
    return name.strip().replace("-", "_"), value


ENGINE_OPTION: dict[str, Any] = {
    "action": "append",
    "type": _name_and_value,
    "metavar": "NAME=VALUE",
    "help": "an option of the games' engine, such as simplifications=easy; give the flag once for each",
}
"""The keywords of `add_argument` for `--engine-option`, whose value is a list of (name, value) or `None`."""
DISGUISE: dict[str, Any] = {
    "action": "append",
    "type": lambda text: ("disguise", text),
    "metavar": "N",
    "help": "show Jericho games with another compass and other names, as N (1 or more) decides",
}
"""The same for `--disguise N`, which is short for `--engine-option disguise=N` and must share its `dest`."""


def say(message: str) -> None:
    """Print a message on stderr."""
    with suppress(OSError):  # a closed pipe is no reason to fail an episode
        print(plain(message) + "\n", end="", file=sys.stderr)  # one write, so that threads don't mix lines


def exit_code(run: Callable[[], int]) -> int:
    """Return what `run` returns, or 2 after printing a `TalesError` or an `OSError`, or 130 after Ctrl-C."""
    try:
        return run()
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130
    except (TalesError, OSError) as error:
        say(f"error: {error}")
        return 2


def run_alone(command: ModuleType) -> int:
    """For `python -m PACKAGE`: run a module that has `add_arguments` and `run`, and return the exit code."""
    logging.basicConfig(format="%(message)s")
    parser = argparse.ArgumentParser(prog=f"python -m {command.__package__}", description=command.__doc__)
    command.add_arguments(parser)
    return exit_code(lambda: command.run(parser.parse_args()))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno == logging.WARNING else "") + self.format(record))


def show_logs(level: int | str) -> None:
    """Show what TALES logs at this level and above."""
    logger = logging.getLogger("tales")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(level)


def handle_stop_signals(on_stop: Callable[[int], object] | None = None) -> None:
    """Treat SIGTERM (as from Slurm) and SIGHUP (as from a dropped SSH connection) like Ctrl-C.

    A signal that is being ignored, as SIGHUP is under `nohup`, stays ignored. After SIGHUP, what is
    printed to the terminal is dropped. Outside the main thread this does nothing.

    Args:
        on_stop: Is given the number of each of the three signals. By default they raise `KeyboardInterrupt`.
    """
    terminals, stopping = [fd for fd in (1, 2) if os.isatty(fd)], False

    def handle(number: int, _: object) -> None:
        nonlocal stopping
        if signal.Signals(number).name == "SIGHUP":
            for fd in terminals:
                os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
            if stopping:  # the shell and the kernel each send one, and a second Ctrl-C would cut the wait
                return
        stopping = True
        if on_stop is None:
            raise KeyboardInterrupt
        on_stop(number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            with suppress(ValueError):
                signal.signal(number, handle)
