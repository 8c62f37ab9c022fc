"""What a reader of a run's score should know. Reports, exports and `tales verify` all say it from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tales.registry import SUITE
from tales_benchmark._report.behaviour import curve
from tales_benchmark._report.wording import commands, count, percent, some, spending, step_limit
from tales_benchmark._results.completion import State
from tales_benchmark._results.diagnosis import advice
from tales_benchmark._results.special_commands import ALLOWED, UNFAIR
from tales_benchmark.results import RunResult

GAPS: dict[State, str] = {
    "failed": "failed",
    "unfinished": "unfinished",
    "unreadable": "unreadable",
    "not_started": "not started",
    "unavailable": "of unavailable games",
    "other_shard": "in other shards",
}
_MEASURES = {"score": "mean score", "final": "mean final score", "won": "share won"}
MISREAD = "scored by an earlier TALES, which misread the game's own score"


class Caveat(NamedTuple):
    heading: str
    details: Sequence[str] = ()


def conditions(result: RunResult) -> list[str]:
    """What must stand beside the run's score."""
    settings, suite, steps = result.settings, result.suite, result.nb_steps
    fewest = min(settings.step_limit(game) or 0 for game in suite.games) if suite else None
    return [
        *([f"suite {suite.name} ({_MEASURES[suite.measure]} over {suite.average})"] if suite else []),
        (f"{fewest} to " if fewest and steps and fewest < steps else "")
        + step_limit(steps)
        + (" (rescored)" if steps != settings.step_limit() else ""),
        *([_attempts(result)] if settings.learning else []),
        *(["no restarts"] if suite and not suite.restart else []),
        f"{settings.protocol} protocol",
        _assists(result),
        *filter(None, [commands(result.special_commands, ALLOWED)]),
        *(
            f"{name}={str(value).lower() if isinstance(value, bool) else value}"
            for options in settings.options.values()
            for name, value in options.items()
        ),
        *([f"{settings.split} split"] if settings.split != "test" else []),
        *([f"game seed {settings.game_seed}"] if settings.game_seed is not None else []),
        *(["games vary by repeat"] if settings.vary_games else []),
        *(
            [count(result.manifest.instances, "instance")]
            if result.manifest.instances > 1 and not suite
            else []
        ),
        *(["generated cooking games"] if result.generated else []),
        *([f"imported from {settings.origin}"] if settings.imported else []),
    ]


def _assists(result: RunResult) -> str:
    own, inherited = result.settings.assists, result.manifest.inherited_assists
    names = [*own, *(f"{name} (in inherited steps)" for name in inherited if name not in own)]
    return f"assists: {', '.join(names)}" if names else "no assists"


def _attempts(result: RunResult) -> str:
    carried = ", which a win ends" if result.settings.until_won else ""
    return f"mean over {count(result.attempts, 'attempt')}{carried}"


def shortfalls(result: RunResult) -> list[str]:
    """What the run's score lacks or hides, in a few words each. `caveats` has the details."""
    completion, replies = result.completion, result.replies
    gaps = ", ".join(f"{len(keys):,} {GAPS[state]}" for state, keys in completion.gaps.items())
    finished = len(completion.episodes.get("finished", ()))
    total = ("at least " if completion.uncertain else "") + count(completion.total, "episode")
    whole = result.suite.episodes if result.suite else 0
    found = {
        f"unfair, as it played {commands(result.special_commands, UNFAIR)}": result.unfair,
        _branch(result): result.manifest.is_branch,
        f"part of the suite: {whole - result.narrowed:,} of its {count(whole, 'episode')}": result.narrowed,
        f"not the suite's {' or '.join(result.altered)}": result.altered,
        f"incomplete: {finished:,} of {total} finished, {gaps}": gaps,
        f"leaves out {count(len(result.raw_points), 'game')} with no known maximum": result.raw_points,
        "uneven repeats or instances": completion.uncertain,
        f"{count(result.superseded.episodes, 'episode')} superseded": result.superseded.episodes,
        f"{replies['refused']:,} of {replies['total']:,} replies refused": replies["refused"],
        f"{replies['cut_off']:,} of {replies['total']:,} replies cut off": replies["cut_off"],
    }
    return [words for words, applies in found.items() if applies]


def _branch(result: RunResult) -> str:
    if (step := result.settings.at_step) is None:
        return "a branch, with steps played under other settings"
    gain = "" if (more := gained(result)) is None else f", which added {percent(more)} to the score"
    return f"a branch of {result.settings.branch_of} after step {step}{gain}"


def gained(result: RunResult) -> float | None:
    """What a branch has added to the overall score since its agent took over."""
    if result.settings.at_step is None or not (scores := curve(result)):
        return None
    return scores[-1] - scores[min(result.settings.at_step, len(scores) - 1)]


def qualifiers(result: RunResult) -> str:
    return "; ".join(conditions(result) + shortfalls(result))


def table_notes(result: RunResult) -> list[str]:
    """What stands beside the score in a table that has no column for the repeats."""
    repeats = [count(result.manifest.repeats, "repeat")] if result.manifest.repeats > 1 else []
    return conditions(result) + repeats + shortfalls(result)


def caveats(result: RunResult) -> Iterator[Caveat]:
    for reason, games in _grouped((why, game) for game, why in result.unavailable.items()).items():
        yield Caveat(f"{count(len(games), 'game')} unavailable ({some(games)}):", [reason])
    if result.failed:
        errors = _grouped((episode.error or "No error was stored.", episode.key) for episode in result.failed)
        yield Caveat(
            f"{count(len(result.failed), 'episode')} failed, not in the score. Run again with -f to retry:",
            [f"{some(keys)}: {error}" for error, keys in errors.items()],
        )
    if problems := result.unreadable:
        yield Caveat(f"{count(len(problems), 'episode')} could not be read, not in the score:", problems)
    yield from map(Caveat, [*_on_play(result), *on_absent_episodes(result), *_on_replies(result)])
    notes = _grouped((note.kind, episode.key) for episode in result.episodes for note in episode.notes)
    examples = {note.kind: note.message for episode in result.episodes[::-1] for note in episode.notes[::-1]}
    notes.pop("harness-output", None)  # it is for whoever reads the episode, and says nothing of the score
    for kind, keys in notes.items():
        yield Caveat(f"Noted in {count(len(keys), 'episode')} ({some(keys)}), {kind}:", [examples[kind]])
    yield from (Caveat(f"Warning: {warning}") for warning in result.manifest.warnings)


def on_unscored_episodes(result: RunResult, state: State) -> Iterator[str]:
    return _naming(result.completion.gaps.get(state, ()), "episode", f"{GAPS[state]}, not in the score")


def on_absent_episodes(result: RunResult) -> Iterator[str]:
    """On those that are not among the run's files."""
    gaps, manifest, superseded = result.completion.gaps, result.manifest, result.superseded
    yield from _naming(gaps.get("not_started", ()), "episode", "not started, or removed")
    if keys := gaps.get("other_shard"):
        yield f"{count(len(keys), 'episode')} in other shards: `tales report` joins them."
    if games := result.completion.uncertain:
        yield (
            f"The run asked for up to {count(manifest.repeats * manifest.instances, 'episode')} of a game, "
            f"and does not record how many of each. These have fewer, perhaps on purpose: {some(games)}."
        )
    if superseded.episodes:
        score = "" if superseded.overall is None else f" They had scored {percent(superseded.overall)}%."
        yield (
            f"{count(superseded.episodes, 'episode')} superseded (set aside to be played again), "
            f"in no other figure.{score} {spending(superseded.usage)}"
        )


def _on_play(result: RunResult) -> Iterator[str]:
    points = [f"{game} ({round(value, 1):g})" for game, value in result.raw_points.items()]
    yield from _naming(points, "game", "with no known maximum, in raw points and not in the score")
    resigned = [episode.key for episode in result.finished if episode.resigned]
    scored = {episode.key for episode in result.finished}
    waiting = [e.key for e in result.episodes if e.status == "finished" and e.key not in scored]
    why = f"not in the score, since each agent counts with exactly {result.attempts:,}"
    unread = [e.key for e in result.finished if e.special_commands is None and e.framework in SUITE]
    for names, noun, state in [
        (unread, "episode", "not searched for chains or debugging verbs, which needs the game's adapter"),
        (waiting, "finished attempt", why),
        ([episode.key for episode in result.unfinished], "episode", "unfinished, not in the score"),
        (result.not_started, "game", "not started"),
        (result.completion.unasked, "episode", "in the score, though run.json does not ask for that"),
        (resigned, "episode", "given up with steps left, in the score"),
        (result.generated, "cooking game", "generated here, so not the published text"),
        (result.partial, "game", "played from a partial folder, so not the published split"),
        (result.old_scores, "episode", MISREAD),
    ]:
        yield from _naming(names, noun, state)


def _on_replies(result: RunResult) -> Iterator[str]:
    replies = result.replies
    for kind, fate in (
        ("refused", "refused by the model or filtered by its provider"),
        ("cut_off", "cut off by the limit on tokens"),
    ):
        if keys := [episode.key for episode in result.episodes if getattr(episode, kind)]:
            yield f"{replies[kind]:,} of {replies['total']:,} replies {fate}: {some(keys)}."
    asked = [episode for episode in result.episodes if episode.replies]
    if warning := advice(
        sum(episode.diagnosis.no_command for episode in asked),
        sum(episode.diagnosis.rejected or 0 for episode in asked),
        sum(episode.steps - episode.diagnosis.thoughts for episode in asked),
    ):
        yield warning


def _naming(names: Sequence[str], noun: str, state: str) -> Iterator[str]:
    if names:
        yield f"{count(len(names), noun)} {state}: {some(names)}."


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for heading, name in dict.fromkeys(pairs):
        groups[heading].append(name)
    return groups
