"""`python -m tales_openenv` is `tales openenv`, for those without the `tales` command."""

from tales_hosting.commandline import run_alone
from tales_openenv import command

if __name__ == "__main__":
    raise SystemExit(run_alone(command))
