"""tale-suite's spelling: `python benchmark.py …` is `tales run …`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    if find_spec("tales_benchmark"):
        from tales_benchmark.cli import main

        sys.exit(main(["run", *sys.argv[1:]]))
    script = Path(__file__).resolve().parent / "scripts" / "tales"
    os.execv(script, [str(script), "run", *sys.argv[1:]])
