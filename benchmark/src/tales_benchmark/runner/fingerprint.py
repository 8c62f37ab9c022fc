"""Tells one state of a class in a script or a notebook from another, where there is no file to hash."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path
from types import CodeType


def fingerprint(klass: type) -> str | None:
    """A hash of its code, and the functions and plain values that it uses. `None` if it is installed."""
    published = {"tales", *(entry.module.partition(".")[0] for entry in entry_points(group="tales.agents"))}
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    seen: dict[int, object] = {}

    def is_installed(module: str) -> bool:
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        in_library = any(Path(file).is_relative_to(folder) for folder in libraries)
        return in_library or module.partition(".")[0] in {*published, *sys.stdlib_module_names}

    def parts(value: object) -> Iterator[str]:
        if isinstance(value, str | bytes | int | float | Path | None):
            yield repr(value)
        elif isinstance(value, set | frozenset):
            yield from sorted("".join(parts(member)) for member in value)
        else:
            yield getattr(value, "__qualname__", type(value).__qualname__)
            own = not (inspect.isclass(value) or inspect.isfunction(value)) or not is_installed(
                value.__module__
            )
            if own and id(value) not in seen:
                seen[id(value)] = value
                for member in _members(value):
                    yield from parts(member)

    if is_installed(klass.__module__):
        return None
    return hashlib.sha256("\0".join(parts(klass)).encode(errors="replace")).hexdigest()


def _members(value: object) -> list[object]:
    """Other objects, such as a client or a network's weights, count by their type alone."""
    match value:
        case list() | tuple():
            return list(value)
        case dict():
            return [part for item in value.items() for part in item]
        case type():
            members = [item for item in vars(value).items() if item[0] == "__init__" or item[0][:2] != "__"]
            return [*value.__bases__, *members]
        case property():
            return [value.fget]
        case staticmethod() | classmethod():
            return [value.__func__]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
    if inspect.isfunction(value):
        used = [value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *used, *cells]
    return []


def _names(code: CodeType) -> list[str]:
    inner = [
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    ]
    return [*code.co_names, *inner]
