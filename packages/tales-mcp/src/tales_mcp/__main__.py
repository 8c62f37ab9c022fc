"""`python -m tales_mcp` is `tales mcp`, for those without the `tales` command."""

import argparse
import logging
import sys

from tales_hosting.commandline import exit_code
from tales_mcp import command


def main() -> int:
    logging.basicConfig(format="%(message)s")
    parser = argparse.ArgumentParser(prog="python -m tales_mcp", description=command.__doc__)
    command.add_arguments(parser)
    return exit_code(lambda: command.run(parser.parse_args()))


if __name__ == "__main__":
    sys.exit(main())
