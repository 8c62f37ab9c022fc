"""What the driver sends to a node, which shares no disk with it: the agent's files, and game data."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tales import registry
from tales.agent import AGENTS
from tales.data import Archive, find, staging, unpack
from tales_benchmark._agent_files import load_agent_files
from tales_hosting import AgentSpec, agent_build


@dataclass(frozen=True)
class PackedAgent:
    spec: AgentSpec
    files: dict[str, bytes]
    """By their place on the import path. The first registers the agent."""
    build: str | None = None
    """The driver's, of a built-in agent."""

    @classmethod
    def of(cls, spec: AgentSpec) -> Self:
        if not (spec.source and spec.source.files):
            return cls(spec, {}, agent_build(spec.klass))
        roots = (spec.source.files[0].parent, Path.cwd().resolve())
        files = {}
        for path in spec.source.files:
            root = next(root for root in roots if path.is_relative_to(root))
            files[str(path.relative_to(root))] = path.read_bytes()
        # The class can't be unpickled before its file is there.
        return cls(replace(spec, klass=object), files)

    def unpack(self, folder: Path) -> AgentSpec:
        if not self.files:
            return self.spec
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        load_agent_files([str(folder / next(iter(self.files)))])
        return replace(self.spec, klass=AGENTS[self.spec.name].klass)


def cached_paths(game: str) -> Iterator[str]:
    """The places in this machine's cache that hold data of a game's framework."""
    if folder := registry.own_folder(game):
        yield folder
    for dataset in registry.adapter_of(game).datasets:
        parts = [f"{dataset.path}/{part}" for part in dataset.parts] if isinstance(dataset, Archive) else None
        yield from filter(find, parts or [dataset.path])


def pack_data(path: str) -> bytes:
    place, content = find(path), io.BytesIO()
    assert place
    with zipfile.ZipFile(
        content, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for file in (place, *place.rglob("*")):
            archive.write(file, file.relative_to(place.parent))
    return content.getvalue()


def unpack_data(path: str, content: bytes) -> None:
    with staging(path) as (target, scratch):
        if not find(path):
            (scratch / "data.zip").write_bytes(content)
            unpack(scratch / "data.zip", scratch / "content")
            (scratch / "content" / target.name).replace(target)
