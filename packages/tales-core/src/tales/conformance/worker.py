"""The process in which checks play. `sandbox.py` is the other end."""

import pickle
import sys
from functools import partial
from pathlib import Path

from tales.conformance.checks import PLAYING
from tales.conformance.result import attempt
from tales.conformance.subject import Subject


def main(desk: Path) -> None:
    instance, count, names = pickle.loads((desk / "request").read_bytes())
    subject = Subject(instance, count, desk)
    results = []
    for name in names:
        results.append(attempt(instance.game, name, partial(PLAYING[name], subject)))
        (desk / "results").write_bytes(pickle.dumps(results))
    subject.watch("the interpreter's exit", lambda: None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
