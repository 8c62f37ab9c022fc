"""The tasks, and the game's side of a rollout."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import verifiers.v1 as vf
from verifiers.v1.utils.loaders import load_harness

from tales.adapter import Split
from tales.errors import UsageError
from tales.rollout import SYSTEM_PROMPT, History, parse_command
from tales_hosting.outside import OutsideRun


class TalesConfig(vf.TasksetConfig):
    """What to play, under `--env.taskset`. The fields are those of `tales_hosting.outside.OutsideRun`."""

    suite: str | None = None
    games: list[str] = []
    split: Split | None = None
    instances: int | Literal["all"] | None = None
    nb_steps: int | None = None
    admissible_commands: bool = False
    options: dict[str, Any] = {}
    log_dir: Path | None = None


class TalesData(vf.TaskData):
    game: str
    instance: int


class TalesTask(vf.Task[TalesData, vf.State, vf.TaskConfig]):
    pass


class TalesTaskset(vf.Taskset[TalesTask, TalesConfig]):
    """A task for each instance of each game."""

    @cached_property
    def run(self) -> OutsideRun:
        """Where the rollouts are stored. Raises `UsageError` or `Unavailable` as `OutsideRun` does."""
        return OutsideRun("verifiers", **self.config.model_dump(exclude=set(vf.TasksetConfig.model_fields)))

    def load(self) -> Iterator[TalesTask]:
        """Yield the tasks. Every game comes once before any comes again."""
        for game, instance in self.run.instances():
            name = f"{game}.i{instance}"
            data = TalesData(id=name, name=name, system_prompt=SYSTEM_PROMPT, game=game, instance=instance)
            yield TalesTask(data, self.config.task)


class TalesEnvConfig(vf.EnvConfig):
    """Who plays, under `--env`."""

    player: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """It runs on this machine, where verifiers' default is a rented sandbox."""
    extract: str | None = None
    """Where the command is in a longer reply, as for `tales.rollout.parse_command`."""


class TalesEnv(vf.Env[TalesEnvConfig]):
    """Each reply is a step, and the reward `score` is the episode's score, from 0 to 1."""

    taskset: TalesTaskset

    async def start(self) -> None:
        """Raise `UsageError` for a wrong setting, before any model is called."""
        parse_command("", extract=self.config.extract)
        _ = self.taskset.run
        harness = load_harness(self.config.agent_harnesses()["player"])
        if harness.EXECUTES_CODE and isinstance(self.config.player.runtime, vf.SubprocessConfig):
            raise UsageError(
                f"The harness {harness.config.id} runs the model's code, which here could read the games and "
                "your files. Give it a sandbox, such as --env.player.runtime.type docker."
            )

    async def run(self, task: vf.Task[Any, Any, Any], agents: vf.Agents) -> None:
        """Play one rollout. One that a limit ends has its score so far, and one that fails has none."""
        player = agents.player
        who = {"llm": player.ctx.model, "harness": player.harness.config.id}
        async with (
            self.taskset.run.game(task.data.game, task.data.instance, repeat=None, **who) as game,
            player.interaction(task) as interaction,
        ):
            while not game.over:
                commands = game.info.get("admissible_commands")
                (message,) = History("").messages(game.observation, admissible_commands=commands)
                segment = await interaction.turn(message.content)
                if segment.terminated:
                    break
                await game.step(parse_command(segment.last_reply, extract=self.config.extract))
            if not interaction.trace.errors and (score := await game.finish()) is not None:
                interaction.trace.record_reward("score", score)
