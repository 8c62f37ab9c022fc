"""A flag that names a file or a folder counts by its content, so that new weights are a new run."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tales._run.manifest import MANIFEST
from tales.errors import RunStopped, UsageError
from tales.files import replacing
from tales.settings import writable_cache
from tales_hosting.redaction import is_secret

log = logging.getLogger("tales")

_OUTPUT_NAME = re.compile(
    r"(^|_)(out|output|log|trace|cache|tmp|temp|scratch|work)s?(_?(dir|folder|file|path|to))?$", re.IGNORECASE
)
_WEIGHTS_NAME = re.compile("checkpoint|ckpt|weights|model|policy|adapter|lora", re.IGNORECASE)
_NAMES_ITS_NEIGHBOURS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".onnx", ".py")
"""Two checkpoints may have the same index or configuration, so such a file counts by its path too."""
_LARGE = 1 << 24
"""Bytes. The hash of a larger file is remembered until the file changes."""


class Content(NamedTuple):
    """What a flag's files hold."""

    sha256: str
    modified: float
    """When the newest of them was last changed."""


def contents_of(flags: Mapping[str, Any]) -> dict[str, Content]:
    """The content of each flag that names files. A missing path or an empty folder has none."""
    contents = {}
    for name, value in flags.items():
        if _OUTPUT_NAME.search(name) or is_secret(name, value):
            continue
        try:
            times: list[float] = []
            described = _describe(value, times)
        except OSError as error:
            raise UsageError(
                f"Can't read {error.filename} ({error.strerror}), which the agent's {name} names. A run "
                f"is identified by such files. If they don't affect play, put {name!r} in its `operational`."
            ) from error
        if times:
            text = json.dumps([described, value] if name == "llm" else described, default=str)
            contents[name] = Content(hashlib.sha256(text.encode()).hexdigest()[:16], max(times))
    return contents


def require_same_weights(flags: Mapping[str, Any], recorded: Mapping[str, str]) -> None:
    """Each episode's agent loads them anew, and a trainer may have saved others. `recorded` is the run's."""
    for key, sha256 in recorded.items():
        if (name := key.removeprefix("--")) in flags and _WEIGHTS_NAME.search(name):
            now = contents_of({name: flags[name]}).get(name)
            if now is None or now.sha256 != sha256:
                raise RunStopped(
                    f"The agent's {name}, {flags[name]}, has changed since the run began. Play a copy "
                    f"that stays as it is. If the agent itself writes it, put {name!r} in its `operational`."
                )


def _describe(value: Any, times: list[float]) -> Any:
    """The value with hashes in place of its paths. `times` gains the files' times of change."""
    if isinstance(value, Mapping):
        return {
            str(name): _describe(each, times)
            for name, each in value.items()
            if not is_secret(str(name), each)
        }
    if isinstance(value, list | tuple):
        return [_describe(each, times) for each in value]
    if not isinstance(value, str | os.PathLike):
        return sorted(map(str, value)) if isinstance(value, set | frozenset) else value
    text = os.fsdecode(value)
    path = Path(os.path.expanduser(text))
    files = list(_files(path, set())) if text.strip("/\\") else []
    times += [max(stat.st_mtime, stat.st_ctime) for stat in map(os.stat, files)]
    hashes = {file.relative_to(path).as_posix(): _hash_file(file) for file in files}
    # A bare word may be a setting that only happens to be the name of a folder.
    is_path = (isinstance(value, os.PathLike) or re.search(r"[./\\]", text)) or path in files
    return hashes if files and is_path and path.suffix not in _NAMES_ITS_NEIGHBOURS else [text, hashes]


def _files(path: Path, above: set[str]) -> Iterator[Path]:
    """Without hidden files, byte code and stored runs, which change by themselves."""
    if os.path.isfile(path):
        yield path
    elif os.path.isdir(path) and (real := os.path.realpath(path)) not in above:
        names = sorted(os.listdir(path))
        if not (above and {MANIFEST, "episodes"} <= {*names}):
            for name in names:
                if not name.startswith(".") and name != "__pycache__":
                    yield from _files(path / name, above | {real})


def _hash_file(path: Path) -> str:
    stat = path.stat()
    if stat.st_size < _LARGE:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    state = ascii((os.path.realpath(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    memo = writable_cache() / "hashes" / hashlib.sha256(state.encode()).hexdigest()
    with suppress(OSError):
        return memo.read_text("ascii", "replace")
    log.log(
        logging.WARNING if stat.st_size >> 30 else logging.INFO, f"Reading {path} once, to identify the run."
    )
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        with replacing(memo) as draft:
            draft.write_text(digest)
    return digest
