"""Records as lines of JSON. Each line's `check` covers it and all before it, which shows an edit."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tales._run.records import FORMAT, Header, Record
from tales.errors import StoreError
from tales.limits import TEXT_BYTES
from tales.text import first_problem

REPAIR = "Restore the file from a copy, or delete that line and all after it, and resume the run."
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def encode(record: Record, last_check: str) -> tuple[bytes, str]:
    """A record's line, and its check. Raises `ValueError` if the line could not be read back."""
    content: dict[str, Any] = {"type": record.type}
    if isinstance(record, Header):
        content["format"] = record.format
    content |= record.model_dump(mode="json", exclude_defaults=True)
    content["check"] = _check(content, last_check)
    line = (_compact(content) + "\n").encode(errors="replace")
    if len(line) > TEXT_BYTES:
        raise ValueError(f"it is longer than the limit of {TEXT_BYTES >> 20} MiB")
    _records().validate_json(line)
    return line, content["check"]


def append(path: Path, content: bytes, *, through_power_cuts: bool) -> None:
    """The file is opened for each write, so that the limit on open files is no limit on concurrency."""
    # A file object would double the system calls, each of which hands the interpreter to another thread.
    file = os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
    try:
        while content:
            content = content[os.write(file, content) :]
        if through_power_cuts:
            os.fsync(file)
    finally:
        os.close(file)


def read(path: Path) -> bytes:
    """A file's content, or nothing if there is no file. No more is read after a line that is too long."""
    lines = []
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, TEXT_BYTES + 1), b""), 1):
                if len(line) > TEXT_BYTES:
                    raise StoreError(
                        f"{path}, line {number}, is longer than the limit of {TEXT_BYTES >> 20} MiB. {REPAIR}"
                    )
                lines.append(line)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise StoreError(f"Can't read {path}: {error.strerror}.") from error
    return b"".join(lines)


def decode(line: bytes, path: Path, number: int) -> Record:
    try:
        record: Record = _records().validate_json(line)
    except ValidationError as error:
        require_known_format(line, path)
        raise StoreError(f"{path}, line {number}, is damaged ({first_problem(error)}). {REPAIR}") from None
    if isinstance(record, Header):
        require_known_format(line, path)
    return record


def whole_lines(content: bytes) -> Iterator[tuple[int, bytes]]:
    """The numbered lines, less a last one that a crash cut short."""
    lines = content[: whole_length(content)].removeprefix(codecs.BOM_UTF8).split(b"\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def whole_length(content: bytes) -> int:
    end = content.rfind(b"\n") + 1
    return len(content) if isinstance(_parse(content[end:]), dict) else end


def last_check(content: bytes) -> str:
    *_, (_, line) = whole_lines(content)
    return str(json.loads(line).get("check", ""))


def first_edited(content: bytes) -> tuple[int, int] | None:
    """The number and the step of the first line that is not as it was written."""
    last_check, step = "", 0
    for number, line in whole_lines(content):
        fields = json.loads(line)
        step, check = fields.get("step", step), fields.pop("check", None)
        if check != _check(fields, last_check):
            return number, step
        last_check = check
    return None


def require_known_format(content: bytes, path: Path) -> None:
    fields = _parse(content)
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise StoreError(
            f"{path} has format version {version}, and this release reads up to {FORMAT}. Upgrade TALES."
        )


def _parse(content: bytes) -> object:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def _check(content: dict[str, Any], last_check: str) -> str:
    return hashlib.sha256((last_check + _canonical(content)).encode()).hexdigest()[:8]


@cache
def _records() -> TypeAdapter[Record]:
    return TypeAdapter(Record)
