"""Turn tale-suite's rows into an episode's records, with no engine."""

import math
import re
from collections.abc import Iterator, Sequence

from tales.episode import ONE_LINE_ONLY
from tales.store import (
    RESTARTING,
    End,
    Message,
    Note,
    Opening,
    Record,
    Reply,
    RunSettings,
    Step,
    Summary,
    Usage,
)
from tales_benchmark._interop.tale_suite.rollout import Row, Totals, split_prompt
from tales_hosting import CallEncoder

CONTRADICTION = "contradiction"
"""The kind of note for a log that disagrees with itself, which `tales verify` then fails."""

_SEPARATORS = (RESTARTING, RESTARTING[1:])  # older releases have no blank line
_THOUGHT = re.compile(r"(.*// [^\n]*\n)(.*?)\s*// [^\n]*\n> ", re.DOTALL)


def to_records(
    rows: Sequence[Row], totals: Totals | None, settings: RunSettings, framework: str
) -> list[Record]:
    failed = End(status="failed", error="It failed in tale-suite, whose .log file has the cause.")
    if not rows:
        return [failed] if totals and totals.status == "failed" else []
    source = (totals and totals.source) or ("published" if framework == "textworld" else None)
    # The opening's score and moves are not recorded, and a replay does not compare them.
    opening = Opening(
        text=rows[0].observation,
        score=0,
        max_score=rows[0].max_score,
        moves=0,
        source=source,
        score_revision=totals.score_revision if totals else 0,
    )
    steps = [
        _step(row, following, thought=totals is not None and row.step in totals.thoughts)
        for row, following in zip(rows, [*rows[1:], None], strict=True)
    ]
    steps = _with_endings(steps, opening.max_score, totals)
    summary = Summary.of(opening, steps)

    records: list[Record] = [opening]
    encoder, observation = CallEncoder(), opening.text
    for row, step in zip(rows, steps, strict=True):
        for messages, reply in _calls(row, settings.agent):
            records.append(encoder.encode(step.step, observation, messages, {}, reply))
        records.append(step)
        observation = step.next_observation
    if contradiction := next(_contradictions(rows, steps, summary, totals), None):
        records.append(Note(step=contradiction[0], kind=CONTRADICTION, message=contradiction[1]))

    over = len(steps) == settings.nb_steps or (steps[-1].won and steps[-1].restart is None)
    totals = totals or Totals(status="finished" if over else "killed")
    if totals.status == "finished":
        records.append(
            End(status="finished", summary=summary, resigned=totals.resigned, seconds=totals.duration)
        )
    elif totals.status == "failed":
        records.append(failed)
    return records


def _step(row: Row, following: Row | None, *, thought: bool) -> Step:
    """A restart shows only in the next row's observation, and so does the answer to several lines."""
    text, restart = following.observation if following else ONE_LINE_ONLY, None
    several_lines = not thought and "\n" in row.action.strip()
    if several_lines:
        if RESTARTING[1:] in text:
            text, restart = text.split(RESTARTING[1:], 1)
            text = text.removesuffix("\n")
    else:
        starts = (row.feedback + separator for separator in _SEPARATORS)
        restart = next((text.removeprefix(start) for start in starts if text.startswith(start)), None)
        text = row.feedback
    return Step(
        step=row.step,
        command=row.action,
        text=text,
        score=row.score,
        moves=row.moves,
        skipped="thought" if thought else "multiline" if several_lines else None,
        restart=restart,
    )


def _with_endings(steps: list[Step], max_score: int, totals: Totals | None) -> list[Step]:
    """Wins and losses are only counted, so the endings that score most are taken for the wins."""
    totals = totals or Totals(status="finished")
    last = steps[-1]
    if (totals.nb_resets or 0) > sum(step.restart is not None for step in steps):
        steps[-1] = last.model_copy(update={"restart": ""})  # no row follows to give the text
    elif last.score >= max_score and totals.nb_wins != 0:
        steps[-1] = last.model_copy(update={"won": True})
    endings = [step for step in steps if step.restart is not None and not step.skipped]
    endings.sort(key=lambda step: -step.score)
    wins = max((totals.nb_wins or 0) - steps[-1].won, 0)
    for step in endings[:wins]:
        steps[step.step - 1] = step.model_copy(update={"won": True})
    for step in endings[wins:][::-1][: totals.nb_losts]:
        steps[step.step - 1] = step.model_copy(update={"lost": True})
    return steps


def _calls(row: Row, agent: str) -> Iterator[tuple[list[Message], Reply]]:
    messages = split_prompt(row.prompt)
    output = row.response_tokens + row.thinking_tokens
    usage = Usage(
        prompt=max(row.token_usage - output, 0) if row.token_usage else row.prompt_tokens,
        reply=row.response_tokens,
        thinking=row.thinking_tokens,
    )
    if not (output or row.prompt_tokens):
        usage = Usage(unknown=row.token_usage)
    if not (messages or row.response or usage.total):
        return
    if agent == "react":
        yield _thought(messages)
    yield messages, Reply(text=row.response or "", thinking=row.thinking, usage=usage)


def _thought(messages: list[Message]) -> tuple[list[Message], Reply]:
    """A row has only react's second call, whose prompt holds the first. Their tokens are counted as one."""
    if len(messages) > 2 and messages[-2].role == "assistant":
        return messages[:-2], Reply(text=messages[-2].content.strip())
    if messages and (match := _THOUGHT.fullmatch(messages[-1].content)):
        return [*messages[:-1], Message("user", match[1])], Reply(text=match[2].strip())
    return messages, Reply()


def _contradictions(
    rows: Sequence[Row], steps: Sequence[Step], summary: Summary, totals: Totals | None
) -> Iterator[tuple[int, str]]:
    """Where a fact that the log holds twice, and that is stored once, has two values."""
    for row, before in zip(rows, [None, *steps], strict=False):
        if before and before.restart is None and row.observation != before.text:
            yield row.step, f"The Observation of step {row.step} is not the Feedback of step {before.step}."
        if row.max_score != summary.max_score:
            yield row.step, f"The Max Score changes at step {row.step}."
        if not _agree(row.normalized_score, row.score / row.max_score):
            yield row.step, f"The Normalized Score of step {row.step} is not that of its Score."
    if totals and totals.status == "finished":
        for name, actual in (
            ("nb_steps", summary.steps),
            ("highscore", summary.highscore),
            ("max_score", summary.max_score),
            ("norm_score", summary.highscore / summary.max_score),
        ):
            if not _agree(claimed := getattr(totals, name), actual):
                yield summary.steps, f"The summary has the {name} {claimed}, and the steps give {actual}."


def _agree(claimed: float | None, actual: float) -> bool:
    return claimed is None or math.isclose(claimed, actual, abs_tol=1e-6)
