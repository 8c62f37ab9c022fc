"""How to play a run. `tales run --help` describes each option."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from tales.adapter import Protocol, Split
from tales.agent import Assist
from tales.errors import UsageError
from tales.limits import require_within

Executor = Literal["local", "ray"]
AUTO = "auto"
"""`--continue-from` with no run named."""


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    envs: Sequence[str] = ()
    suite: str | os.PathLike[str] | None = None
    nb_steps: int | None = None
    """Like `split` and `instances`, `None` is the default, or what the suite says."""
    game_seed: int | None = None
    repeats: int = 1
    attempts: int | None = None
    """`None` is a plain run, unless the suite has attempts."""
    vary_games: bool = False
    split: Split | None = None
    instances: int | None = None
    protocol: Protocol | None = None
    """`None` is `standard`, or that of the run that is continued."""
    assists: Sequence[Assist] = ()
    engine_options: Mapping[str, object] = field(default_factory=dict)
    tag: str | None = None
    log_dir: Path = Path("logs")
    continue_from: str | None = None
    at_step: int | None = None
    same_run: bool = False
    force_failed: bool = False
    force_all: bool = False
    max_cost: float | None = None
    max_tokens: int | None = None
    max_calls: int | None = None
    """For each episode. `None` is the agent's default."""
    concurrency: int | None = None
    """`None` is 16, or more if the model's server keeps up."""
    shard: str | None = None
    executor: Executor = "local"
    ray_address: str | None = None
    wandb: bool = False
    debug: bool = False

    def __post_init__(self) -> None:
        minimums = dict.fromkeys(
            ("nb_steps", "repeats", "attempts", "instances", "concurrency", "max_calls", "at_step"), 1
        )
        for name, least in (minimums | dict.fromkeys(("game_seed", "max_cost", "max_tokens"), 0)).items():
            if (value := getattr(self, name)) is not None and not value >= least:
                raise UsageError(f"--{name.replace('_', '-')} is {value}. Use {least} or more.")
        require_within("steps", self.nb_steps, "--nb-steps")
        require_within("repeats", self.repeats, "--repeats")
        require_within("attempts", self.attempts, "--attempts")
        require_within("instances", self.instances, "--instances")
        require_within("concurrent episodes", self.concurrency or 1, "--concurrency")
        _require_one_of("split", self.split or "test", Split)
        _require_one_of("protocol", self.protocol or "standard", Protocol)
        _require_one_of("executor", self.executor, Executor)
        for assist in self.assists:
            _require_one_of("assist", assist, Assist)
        if self.suite is not None and (self.vary_games or self.game_seed is not None):
            raise UsageError(
                f"--{'vary-games' if self.vary_games else 'game-seed'} and --suite both pick the instances. "
                "Leave one out, or list the instances in a suite of your own (docs/suites.md)."
            )
        if self.vary_games and (self.instances or 1) > 1:
            raise UsageError("--vary-games and --instances both choose the instance. Use one of them.")
        if self.at_step and self.continue_from in (None, AUTO):
            raise UsageError("--at-step needs the run to take over from. Add --continue-from RUN.")
        if self.at_step and self.attempts:
            raise UsageError("--at-step takes over in one episode, and can't go with --attempts.")
        if self.ray_address and self.executor != "ray":
            raise UsageError("--ray-address has no effect without --executor ray. Add that.")
        _ = self.shard_of

    @property
    def shard_of(self) -> tuple[int, int]:
        """This shard's number from 1, and how many there are. Job arrays may count from 0 or from 1."""
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", self.shard or "1/1")
        if not match or int(match[1]) > int(match[2]) or int(match[2]) < 1:
            raise UsageError(f"--shard is {self.shard!r}. Use I/N with I at most N, such as 3/8.")
        return int(match[1]) or int(match[2]), int(match[2])


def _require_one_of(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise UsageError(f"There is no {name} {value!r}. Use one of: {', '.join(get_args(choices))}.")
