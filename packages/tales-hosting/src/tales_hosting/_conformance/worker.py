"""The process in which checks play. `sandbox.py` is the other end."""

import pickle
import sys
from functools import partial
from pathlib import Path

from tales_hosting._conformance.checks import PLAYING
from tales_hosting._conformance.result import attempt
from tales_hosting._conformance.tested_game import TestedGame


def main(shared: Path) -> None:
    instance, count, names = pickle.loads((shared / "request").read_bytes())
    tested = TestedGame(instance, count, shared)
    results = []
    for name in names:
        results.append(attempt(instance.game, name, partial(PLAYING[name], tested)))
        (shared / "results").write_bytes(pickle.dumps(results))
    tested.watch("the interpreter's exit", lambda: None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
