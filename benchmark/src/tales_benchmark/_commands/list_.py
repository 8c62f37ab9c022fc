"""List the installed games, or the suites."""

import argparse
import json
import logging
from typing import Any, get_args

from tales import registry
from tales.adapter import Split
from tales.errors import Unavailable, UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("--envs", "--env", nargs="+", metavar="NAME", help="only these games, frameworks or globs")
    flag("--split", choices=get_args(Split), default="test", help="only the games with this split")
    about = "count what `tales run --instances N` would play; this may download"
    flag("--instances", type=int, metavar="N", help=about)
    flag("--suites", action="store_true", help="list the built-in suites in place of the games")
    flag("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    if args.suites:
        return _list_suites(args)
    if args.instances is not None and args.instances < 1:
        raise UsageError(f"--instances is {args.instances}. Use 1 or more.")
    for problem in () if args.envs else registry.missing().values():
        logging.getLogger("tales").warning(problem)
    chosen = registry.select(args.envs or registry.envs)
    games = [game for game in chosen if args.split in registry.spec(game).splits]
    rows = [_describe(game, args.split, args.instances) for game in games]
    if args.json:
        print(json.dumps(rows, indent=2))
        return 0
    width = max(map(len, games), default=0)
    for row in rows:
        details = row.get("unavailable") or ", ".join(row["aliases"]) or row["title"]
        if "instances" in row:
            details = f"{row['instances']:,} of {row['n_instances']:,} instances"
        print(f"{row['name']:{width}}  {row['framework']:17}  {details}".rstrip())
    return 0


def _list_suites(args: argparse.Namespace) -> int:
    from tales.suites import built_in_suites, load_suite

    if args.envs or args.instances is not None or args.split != "test":
        raise UsageError("--envs, --split and --instances choose games. Leave them out with --suites.")
    rows: list[dict[str, Any]] = [
        suite.model_dump(mode="json")
        | {"episodes": suite.episodes, "games": list(suite.games), "groups": suite.groups, "file": str(path)}
        for name, path in built_in_suites().items()
        for suite in [load_suite(name)]
    ]
    width = max(len(row["name"]) for row in rows)
    lines = (f"{row['name']:{width}}  {row['episodes']:4} episodes  {row['description']}" for row in rows)
    print(json.dumps(rows, indent=2) if args.json else "\n".join(lines))
    return 0


def _describe(game: str, split: Split, instances: int | None) -> dict[str, Any]:
    spec = registry.spec(game)
    row: dict[str, Any] = {
        "name": game,
        "title": spec.title,
        "framework": registry.env2task[game],
        "id": f"tales/{game}{'_train' if split == 'train' else ''}-v0",
        "splits": spec.splits,
        "aliases": spec.aliases,
    }
    if instances is not None:
        try:
            count = registry.locate(game, split).count
            row |= {"instances": min(instances, count), "n_instances": count}
        except Unavailable as error:
            row["unavailable"] = str(error)
    return row
