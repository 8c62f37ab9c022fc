"""Show, download or import game files.

With no action it shows what is cached.
"""

import argparse
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tales import registry
from tales.adapter import Instance
from tales.data import Archive, File, unpack
from tales.errors import Unavailable, UsageError
from tales.settings import cache_home, writable_cache
from tales_benchmark._commands.common import report_errors
from tales_hosting.commandline import say

_BUILDS_QUEUED = 16  # a builder that finds more work waiting saves its start-up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("status", aliases=["list"], help="show what is cached")
    get = actions.add_parser("download", help="get games ahead of time, generating those that have to be")
    get.add_argument(
        "names", nargs="*", metavar="NAME", help="games, frameworks or globs (default: all but stories)"
    )
    copy = actions.add_parser("import", help="copy games into the cache")
    about = "a folder, a zip or tar file, or a game file"
    copy.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=about)


def run(args: argparse.Namespace) -> int:
    code = 0
    if args.action == "download":
        code = _download(registry.select(args.names or registry.envs, files=False))
    elif args.action == "import":
        code = max(_import(path.expanduser()) for path in args.paths)
    print(f"Cache: {describe_cache()}")
    for framework in registry.adapters():
        state, problems = describe_data(framework)
        print(f"{framework:18} {state}", *problems, sep="\n  ")
    return code


def describe_cache() -> str:
    home, writable = cache_home(), writable_cache()
    return str(home) if writable == home else f"{home} (read-only; new files go to {writable})"


def describe_data(framework: str) -> tuple[str, list[str]]:
    """What is cached of a framework's games, and what is wrong with those files."""
    datasets = registry.adapters()[framework].datasets
    states, problems = [], []
    if files := [dataset for dataset in datasets if isinstance(dataset, File)]:
        cached = [file for file in files if file.find()]
        for file in cached:
            try:
                file.fetch()
            except Unavailable as error:
                problems.append(str(error))
        states.append(f"{len(cached) - len(problems)} of {len(files)} downloads cached")
        if len(cached) < len(files):
            states.append(f"`tales data download {framework}` gets the rest")
    for archive in (dataset for dataset in datasets if isinstance(dataset, Archive)):
        for part in archive.parts:
            try:
                states.append(f"{part}: {_describe_part(archive, part)}")
            except Unavailable as error:
                states.append(f"{part}: damaged")
                problems.append(f"{error} `tales data download {framework}` fetches missing test games.")
    return "; ".join(states) or "nothing to download", problems


def _describe_part(archive: Archive, part: str) -> str:
    if archive.find(part) is None:
        return "not cached"
    games = sum(file.match(Path(archive.holds).name) for file in archive.files(part, repair=False))
    return (
        f"partial, {games} of {archive.sizes[part]} games" if archive.is_partial(part) else f"{games} games"
    )


def _download(games: Sequence[str]) -> int:
    from tales_benchmark._report.wording import some

    problems: dict[str, list[str]] = {}
    builds = {}
    with ThreadPoolExecutor(_BUILDS_QUEUED) as threads:
        for game in games:
            adapter, split = registry.adapter_of(game), registry.spec(game).main_split
            try:
                source = adapter.locate(game, split, None).source
            except Unavailable as error:
                problems.setdefault(str(error), []).append(game)
            else:
                builds[game] = threads.submit(adapter.prepare, Instance(game, split, source=source))
    for game, build in builds.items():
        if failure := build.exception():
            problems.setdefault(str(failure), []).append(game)
    return report_errors([f"{some(names, 1)}: {problem}" for problem, names in problems.items()])


def _import(path: Path) -> int:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Name a folder, a zip or tar file, or a game file.")
    datasets = [dataset for adapter in registry.adapters().values() for dataset in adapter.datasets]
    names = {Path(dataset.path).name.lower() for dataset in datasets}
    archives = {dataset.url.rpartition("/")[2] for dataset in datasets} - names
    found, code = 0, 0
    with ExitStack() as stack:

        def unpacked(archive: Path) -> Path:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            if archive.name.lower() in names:
                (folder / archive.name).write_bytes(archive.read_bytes())
            elif {".zip", ".tar", ".tgz"} & set(archive.suffixes) or _is_archive(archive):
                unpack(archive, folder)
            return folder

        folders = [path if path.is_dir() else unpacked(path)]
        folders += [unpacked(inner) for name in sorted(archives) for inner in folders[0].rglob(name)]
        for dataset in datasets:
            try:
                found += any(dataset.import_from(folder) for folder in folders)
            except Unavailable as error:
                code = report_errors([error])
    if not found and not code:
        raise UsageError(
            f"{path} holds no game file of an installed adapter. `tales doctor` lists the adapters. "
            "A game of your own needs no import: give its path to `tales play` or to --envs."
        )
    say(f"Found {found} of the {len(datasets)} downloads in {path}.")
    return code


def _is_archive(path: Path) -> bool:
    return zipfile.is_zipfile(path) or tarfile.is_tarfile(path)
