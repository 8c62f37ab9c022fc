"""`python -m tales_mcp` is `tales mcp`, for those without the `tales` command."""

import argparse
import logging
import sys

from tales.errors import TalesError
from tales.text import plain
from tales_mcp import command


def main() -> int:
    logging.basicConfig(format="%(message)s")
    parser = argparse.ArgumentParser(prog="python -m tales_mcp", description=command.__doc__)
    command.add_arguments(parser)
    try:
        return command.run(parser.parse_args())
    except KeyboardInterrupt:
        return 130
    except (TalesError, OSError) as error:
        print(plain(f"error: {error}"), file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
