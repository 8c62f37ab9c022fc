"""`python -m tales_mcp` is `tales mcp`, for those without the `tales` command."""

from tales_hosting.commandline import run_alone
from tales_mcp import command

if __name__ == "__main__":
    raise SystemExit(run_alone(command))
