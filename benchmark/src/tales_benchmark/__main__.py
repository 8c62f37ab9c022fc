import sys

from tales_benchmark.cli import main

sys.exit(main())
