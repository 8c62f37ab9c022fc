"""What an agent puts in its run's identity: its parameters, and its code."""

import hashlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import JsonValue

from tales._run.identity import SOURCE
from tales_hosting.redaction import recordable

_BUILT_IN = "tales_agents"


class Source(NamedTuple):
    """The code of a user's agent. An installed agent's is empty."""

    sha256: str | None = None
    files: Sequence[Path] = ()

    @classmethod
    def of_files(cls, files: Sequence[Path]) -> Self:
        """Identify an agent by its files.

        Args:
            files: The file that registers it, then those that it imports from nearby.

        Returns:
            Their hash, which is the same whatever their line endings.

        Raises:
            OSError: A file can't be read.
        """
        return cls(_hash_code(files) if files else None, files)


def agent_params(flags: Mapping[str, Any], agent: object, source: Source | None) -> dict[str, JsonValue]:
    code = {SOURCE: source.sha256} if source and source.sha256 else {}
    return dict(recordable(all_params(flags, agent)) | code)


def all_params(flags: Mapping[str, Any], agent: object) -> dict[str, Any]:
    """The flags that affect play and the agent's own `params`, with their secrets."""
    try:
        declared = getattr(agent, "params", {})
    except NotImplementedError:  # as tale-suite's base class has it
        declared = {}
    params = {name: value for name, value in flags.items() if name not in getattr(agent, "operational", ())}
    return params | dict(declared if isinstance(declared, Mapping) else {})


def is_installed(klass: object) -> bool:
    """Whether it comes from a package that offers agents through the `tales.agents` entry point."""
    return any(
        entry.module.partition(".")[0] == _package(klass) for entry in entry_points(group="tales.agents")
    )


def plugin_code(klass: object) -> str | None:
    """A hash of the package of an installed agent that is not built in. An editable one changes at will."""
    ours = _package(klass) in (_BUILT_IN, "tales_mcp")
    return _hash_packages(_package(klass)) if not ours and is_installed(klass) else None


def agent_build(klass: object) -> str | None:
    """Tell this installation's build of a built-in agent from any other, even of the same version.

    Args:
        klass: An agent's class.

    Returns:
        A hash of all the code of TALES that its choices depend on, or `None` if it is not built in.
    """
    if _package(klass) != _BUILT_IN:
        return None
    return _hash_packages(_BUILT_IN, "tales", "tales_hosting", "tales_models")


def _package(klass: object) -> str:
    return str(getattr(klass, "__module__", "")).partition(".")[0]


@cache
def _hash_packages(*names: str) -> str:
    files: list[Path] = []
    for name in names:
        if spec := getattr(sys.modules.get(name), "__spec__", None) or find_spec(name):
            folders = map(Path, spec.submodule_search_locations or ())
            found = [path for folder in folders for path in folder.rglob("[!.]*.py") if path.is_file()]
            files += sorted(found, key=Path.as_posix) or [Path(str(spec.origin))] * spec.has_location
    return _hash_code(files)[:16]


def _hash_code(files: Iterable[Path]) -> str:
    # As bytes, since Python's files declare their encoding. A copy that went through Windows is the same.
    contents = (path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") for path in files)
    return hashlib.sha256(b"\0".join(contents)).hexdigest()
