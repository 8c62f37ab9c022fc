"""Finished episodes as conversations for fine-tuning: one for each episode, or for each model call."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tales.errors import UsageError
from tales.rollout import parse_command
from tales.store import EpisodeLog, RunSettings
from tales_benchmark._interop.export import Request
from tales_benchmark._report.output import text_file
from tales_benchmark._report.wording import count, some
from tales_benchmark._results.diagnosis import faults
from tales_hosting.commandline import say
from tales_hosting.text import read_system_prompt

Row = dict[str, Any]


def write_chat(request: Request) -> list[Path]:
    prompt = read_system_prompt(request.system_prompt) if request.system_prompt else None
    return _write(request, lambda log, settings: [{"messages": _messages(log, settings, prompt)}])


def write_calls(request: Request) -> list[Path]:
    return _write(request, partial(_calls, request.drop or ()))


def _write(request: Request, rows_of: Callable[[EpisodeLog, RunSettings], Iterable[Row]]) -> list[Path]:
    lowest = request.min_score or 0
    if not 0 <= lowest <= 1:
        raise UsageError(f"--min-score is {lowest:g}. Give a score from 0 to 1, such as 0.5 for 50%.")
    kept: Counter[str] = Counter()
    empty: list[str] = []

    def add(settings: RunSettings, log: EpisodeLog) -> None:
        own = log.steps[log.header.inherited :]
        if log.status == "finished" and own and log.summary.norm_score >= lowest:
            if sum(file.write(json.dumps(row) + "\n") for row in rows_of(log, settings)):
                kept[settings.split] += 1
            else:
                empty.append(log.header.key)

    with text_file(request.out) as file:
        results = [request.read(run, partial(add, run.manifest.settings)) for run in request.runs]
    scores = [
        episode.norm_score
        for result in results
        for episode in result.episodes
        if episode.status == "finished"
    ]
    say(f"Kept {kept.total()} of {count(len(scores), 'finished episode')}.")
    if empty:
        say(
            f"warning: No model call is left to export in {count(len(empty), 'episode')} ({some(empty)}). "
            "For an agent without a model, use --format chat."
        )
    if scores and max(scores) < lowest:
        say(f"warning: No episode reaches --min-score {lowest:g}. The best scores {max(scores):g}.")
    if kept["test"]:
        say(
            f"warning: This holds {count(kept['test'], 'episode')} of test games. A model trained on them "
            "can't be scored fairly on TALES. To collect training data, use `tales run --split train`."
        )
    return [request.out] if request.out else []


def _messages(log: EpisodeLog, settings: RunSettings, prompt: str | None) -> list[Row]:
    """The turns are framed as the zero-shot agent frames them, so that a tuned model meets the same."""
    if prompt is None:  # one that asks for tool calls or JSON would not fit these turns
        played = {step.step: step.command for step in log.steps}
        plain = (
            messages
            for call, messages, options in log.requests()
            if not options.get("tools")
            and parse_command(call.reply.text, settings.protocol) == played.get(call.step)
        )
        sent = next(plain, [])
        prompt = next((message.content for message in sent if message.role == "system"), None)
    messages: list[Row] = [{"role": "system", "content": prompt}] if prompt else []
    for step in log.steps:
        messages.append({"role": "user", "content": f"{log.observation(step.step)}\n> "})
        messages.append({"role": "assistant", "content": f"{step.command}\n"})
        if step.step <= log.header.inherited:  # another agent's turn: context, and not to be trained on
            messages[-1]["weight"] = 0
    return messages


def _calls(drop: Collection[str], log: EpisodeLog, settings: RunSettings) -> Iterator[Row]:
    """A row for each call, since a request need not hold the earlier replies as they were written."""
    header, found = log.header, faults(log)
    if "rejected" in drop and "unknown" in found:
        raise UsageError(
            f"--drop rejected can't tell which commands {header.game} rejected. "
            "Install its adapter, or leave the flag out."
        )
    for call, messages, options in log.requests():
        reply = call.reply
        step = log.steps[call.step - 1] if call.step <= len(log.steps) else None
        if not messages or reply.finish == "overflow" or not (step or settings.learning):
            continue
        fault = found[call.step - 1] if step else None
        if fault not in drop:
            yield {
                "messages": [message.as_dict() for message in (*messages, reply.message)],
                **({"tools": options["tools"]} if options.get("tools") else {}),
                "thinking": reply.thinking,
                "finish": reply.finish,
                "tokens": reply.usage.total,
                "cost": reply.usage.cost,
                "usage": reply.usage.model_dump(exclude={"cost"}),
                "run": header.run,
                "env": header.game,
                "instance": log.opening and log.opening.instance,
                "repeat": header.repeat,
                "variant": header.variant,
                "attempt": header.attempt,
                "step": call.step,
                "command": step and step.command,
                "outcome": (fault or step.skipped or "accepted") if step else "after-attempt",
                "score": (step or log.steps[-1]).score,
                "norm_score": log.summary.norm_score if log.summary.max_score > 0 else None,
            }
