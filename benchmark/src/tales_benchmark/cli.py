# PYTHON_ARGCOMPLETE_OK
"""The `tales` command.

Each subcommand is a module under the `tales.commands` entry point. The first line of its docstring is
its help, and it defines `add_arguments(parser)` and `run(args) -> int`. `parser.get_default("argv")`
holds the words after its name, for a command whose flags depend on them.
"""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points

import tales
from tales.errors import TalesError, UsageError
from tales.text import did_you_mean
from tales_hosting.commandline import say, show_logs

# At Python's 700, the model libraries' many objects are searched for garbage again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def build_parser(argv: Sequence[str] = ()) -> argparse.ArgumentParser:
    """The parser of the command that `argv` names, or with none that of them all."""
    parser = argparse.ArgumentParser(
        prog="tales", description="Benchmark language agents on text adventures."
    )
    parser.add_argument("--version", action="version", version=f"tales {tales.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    entries = {entry.name: entry for entry in entry_points(group="tales.commands")}
    chosen = argv[0] if argv and argv[0] in entries else None
    for name in [chosen] if chosen else sorted(entries):
        try:
            command = entries[name].load()
        except Exception as error:
            problem = (
                f"`tales {name}` failed to load ({type(error).__name__}: {error}). Reinstall its package."
            )
            if chosen:
                raise UsageError(problem) from error
            logging.getLogger("tales").warning(problem)
            continue
        description = (command.__doc__ or name).strip()
        subparser = subparsers.add_parser(name, help=description.splitlines()[0], description=description)
        subparser.set_defaults(handler=command.run, argv=list(argv[1:]))
        command.add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        argv = sys.argv[1:]
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    show_logs(logging.WARNING)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        _complete()
        _require_known_command(argv)
        parser = build_parser(argv)
        args = parser.parse_args(argv)
        if "handler" not in args:
            parser.print_help(sys.stderr)
            return 2
        code: int = args.handler(args)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130
    except BrokenPipeError:  # `tales list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # as if by SIGPIPE
    except (TalesError, OSError) as error:
        if "--debug" in argv:
            raise
        say(f"error: {error}")
        return 2


def _require_known_command(argv: Sequence[str]) -> None:
    names = entry_points(group="tales.commands").names
    if argv and not argv[0].startswith("-") and argv[0] not in names:
        if package := {"mcp": "tales-mcp", "submission": "tales-course", "web": "tales-web"}.get(argv[0]):
            raise UsageError(f"`tales {argv[0]}` needs {package}: `uv pip install ./packages/{package}`.")
        if argv[0] == "openenv":
            raise UsageError(
                "`tales openenv` needs tales-openenv, which can't share an environment with `tales mcp`. "
                "In a new one: `uv pip install ./packages/tales-openenv ./benchmark`, and your frameworks."
            )
        hint = did_you_mean(argv[0], names)
        raise UsageError(f"There is no command {argv[0]!r}. {hint}`tales --help` lists them.")


def _complete() -> None:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(build_parser(os.environ.get("COMP_LINE", "").split()[1:]))
