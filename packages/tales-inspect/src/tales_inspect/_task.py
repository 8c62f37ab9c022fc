"""The task: a sample for each instance, the game's opening and closing, and the score."""

from importlib.metadata import version
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from tales import scoring
from tales_hosting.outside import OutsideRun
from tales_inspect._players import play, shown, zero_shot
from tales_inspect._samples import KEY, current_game, games, players, watch_evaluations

_SCORE = "tales:score"


@task
def tales(suite: str | None = None, games: str | list[str] | None = None, **settings: Any) -> Task:
    """Make a suite, or any games, a task. Each evaluation is also stored as a run, and an epoch is a repeat.

    The solver is `zero_shot`. Another one finds the opening in its messages, and plays with the tool `play`.

    Args:
        suite: A suite's name or file.
        games: Names, frameworks, globs or files, as `--envs` takes them. With a suite, the part to play.
        **settings: The others of `tales_hosting.outside.OutsideRun`, such as `nb_steps` and `log_dir`.

    Returns:
        The task. Its metric `overall` is the score that `tales report` gives, from 0 to 1.

    Raises:
        UsageError: A setting is wrong, or is one that the suite decides.
        Unavailable: A game's package, its files or Java is missing.
    """
    run = OutsideRun("inspect", suite, games, **settings)
    watch_evaluations()
    rules = run.settings.suite
    samples = [
        Sample("Play the game.", id=f"{game}.i{instance}", metadata={"game": game, "instance": instance})
        for game, instance in run.instances()
    ]
    return Task(
        samples,
        setup=_opener(run),
        solver=zero_shot(),
        cleanup=_close,
        scorer=game_score(),
        metrics=[overall(rules.average if rules else "games")],
        display_name=rules.name if rules else None,
        version=version("tales-inspect"),
    )


def _opener(run: OutsideRun) -> Solver:
    @solver
    def open_game() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            evaluation = players[state.uuid]
            game = games[state.uuid] = run.game(
                state.metadata["game"],
                state.metadata["instance"],
                repeat=state.epoch - 1,
                origin=evaluation.spec.task_id,  # which a retry keeps
                llm=evaluation.spec.model,
                solver=evaluation.plan.steps[-1].solver,
            )
            state.store.set(KEY, state.uuid)
            await game.__aenter__()
            state.messages, state.tools = [ChatMessageUser(content=shown())], [play()]
            return state

        return solve

    return open_game()


async def _close(state: TaskState) -> None:
    if game := games.pop(state.uuid, None):
        await game.__aexit__()


@scorer(metrics=[])
def game_score() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        if _SCORE not in state.store:  # which it is when a log is scored again
            state.store.set(_SCORE, await current_game().finish())
        value = state.store.get(_SCORE)
        return (
            Score.unscored(explanation="The game has no known maximum.")
            if value is None
            else Score(value=value)
        )

    return score


@metric
def overall(average: str = "games") -> Metric:
    def compute(scores: list[SampleScore]) -> float:
        def unit(each: SampleScore) -> str:
            return str((each.sample_metadata or {})["game"] if average == "games" else each.sample_id)

        mean = scoring.overall((unit(each), each.score.as_float()) for each in scores)
        return float("nan") if mean is None else mean

    return compute
