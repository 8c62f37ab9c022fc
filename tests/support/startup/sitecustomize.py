"""Every Python that a test starts runs this. Garbage collection takes a third of a short command."""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
