"""Loads the two native libraries: Jericho's libfrotz, and the guard that runs it (guard.c)."""

import _ctypes
import shutil
import tempfile
from ctypes import CDLL, Structure, c_char_p, c_int, c_long, c_short, c_size_t, c_void_p, sizeof
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from zlib import crc32

from tales.errors import Unavailable


class Shared(Structure):
    """The start of the guard's record of a machine."""

    _fields_ = (
        ("variables", c_void_p),
        ("variables_size", c_size_t),
        ("save_slot", c_void_p),
        ("has_save", c_long),
        ("wrote_save", c_long),
        ("instructions", c_long),
        ("watched", c_long),
        ("returns", c_long),
    )


class Survey(Structure):
    """The guard's record of a survey in progress (survey.h)."""

    _fields_ = (
        *((name, c_char_p) for name in ("lines", "variables", "memory", "phrase")),
        *((name, c_long) for name in ("memory_size", "watched_start", "watched_size", "budget", "tried")),
        ("digests", c_void_p),
    )


@cache
def _locate(module: str) -> Path:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise Unavailable(f"{module} is missing. Install tales-frotz again: it needs make and a C compiler.")
    return Path(spec.origin)


@cache
def guard() -> CDLL:
    library = CDLL(str(_locate("_tales_frotz_guard")))
    # An editable install keeps its compiled part when the source changes.
    if not hasattr(library, "guard_shared_size") or library.guard_shared_size() != sizeof(Shared):
        raise Unavailable("The compiled part of tales-frotz is out of date. Install it again.")
    library.guard_size.restype = c_size_t
    library.guard_bind.argtypes, library.guard_bind.restype = (c_void_p, c_void_p), c_char_p
    library.guard_adopt.argtypes, library.guard_adopt.restype = (c_void_p, c_void_p), None
    library.guard_run.argtypes = (c_void_p, c_char_p, c_long, c_void_p)
    return library


def _frotz_file() -> Path:
    return _locate("jericho").with_name("libfrotz.so")


@cache
def frotz_build() -> int:
    """Tells one build of libfrotz from another, whose variables may lie elsewhere."""
    return crc32(_frotz_file().read_bytes())


def load_frotz() -> CDLL:
    """A copy of libfrotz for one game, since it keeps the game in global variables."""
    with tempfile.TemporaryDirectory(prefix="tales-frotz-") as folder:
        library = CDLL(str(shutil.copyfile(_frotz_file(), Path(folder, "libfrotz.so"))))
    library.setup.argtypes = (c_char_p, c_int, c_char_p, c_size_t)
    library.get_narrative_text.restype = library.dumb_get_screen.restype = c_char_p
    library.get_score.restype = c_short
    return library


def bind(record: object, library: CDLL) -> None:
    """Tell the guard's record of a machine where this copy keeps its variables."""
    if symbol := guard().guard_bind(record, library._handle):
        raise Unavailable(f"This libfrotz has no {symbol.decode()}. Install jericho 3.3.1.")


def unload(library: CDLL) -> None:
    _ctypes.dlclose(library._handle)
