"""Run one of TALES's own agents again on the stored replies, to see that it did what its log says."""

import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from itertools import chain, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import JsonValue

from tales.episode import Episode
from tales.errors import Unavailable
from tales.store import EpisodeLog, RunSettings
from tales_benchmark._results.completion import INTERACTIVE_AGENTS, OUTSIDE_AGENTS
from tales_hosting import AgentSpec, Rerun, agent_build, find_agent

_PACKAGE = "tales_agents."
_PROMPT, _EXAMPLES = "system_prompt_sha256", "examples_sha256"


def why_unchecked(settings: RunSettings) -> str | None:
    """Why a run's agent can't be run again, if it can't. No user's code is ever loaded to find out."""
    if settings.imported:
        return f"the run was imported from {settings.origin}"
    if settings.agent in INTERACTIVE_AGENTS:
        return "a person or an MCP client played"
    if settings.agent in OUTSIDE_AGENTS:
        return "the harness ran outside TALES"
    if settings.origin and settings.suite and settings.suite.name == "rollouts":
        return "a trainer played, in a batch"
    if "source_sha256" in settings.params:
        return f"{settings.agent} is a user's own code"
    if _built_in(settings.agent) is None:
        return f"{settings.agent} is not one of TALES's own agents, or those are not installed"
    return None


def has_own_prompt(settings: RunSettings) -> bool:
    """Whether a run that can be checked has a system prompt or examples other than its agent's default."""
    klass = _built_in(settings.agent)
    usual = klass(llm="any").params if klass and _PROMPT in settings.params else settings.params
    return any(usual.get(name) != settings.params.get(name) for name in (_PROMPT, _EXAMPLES))


def agent_builder(log: EpisodeLog, settings: RunSettings) -> Callable[[], Any]:
    """It builds the agent once, as the same one makes all the attempts that follow `log`."""
    return cache(partial(_build, log, settings))


def rerun_agent(build: Callable[[], Any], log: EpisodeLog, settings: RunSettings, episode: Episode) -> Rerun:
    given = (settings.params.get(name) for name in ("option", "extra_body"))
    overridden = any(isinstance(options, dict) and "seed" in options for options in given)
    seed = None if overridden else log.header.agent_seed
    rerun = Rerun(build, log, episode, seed, settings.learning, settings.max_calls)
    seeded = isinstance(settings.params.get("seed"), int)
    if seeded and log.header.agent_seed is None and settings.origin is None:
        rerun.problem = "the log has no agent seed, though the run has one"
    return rerun


def took_over(log: EpisodeLog, settings: RunSettings) -> bool:
    """Whether all that it has of its parent is the steps up to `--at-step`, so that the rest is checked."""
    return log.header.parent == settings.taken_over[0]


def why_it_may_differ(log: EpisodeLog, settings: RunSettings) -> str | None:
    """Why an honest log might differ from what its agent does here."""
    if log.header.parent and not took_over(log, settings):
        return f"it continues the run {log.header.parent}"
    if (builds := set(log.agent_builds)) == {None}:
        return f"it does not say which build of {settings.agent} played, or a user's agent has that name"
    if builds != {agent_build(_built_in(settings.agent))}:
        return f"another build of {settings.agent} played, so verify it with that one"
    if settings.agent == "random" and settings.params.get("seed", 0) is None:
        return "the agent had no seed"
    return None


def _build(log: EpisodeLog, settings: RunSettings) -> Any:
    klass = _built_in(settings.agent)
    assert klass
    flags: dict[str, Any] = settings.params | {"system_prompt": None}
    if _EXAMPLES in flags:
        flags["examples"] = {name: _logged_text(log, sha256) for name, sha256 in flags[_EXAMPLES]}
    with TemporaryDirectory() as folder:
        if _PROMPT in settings.params:
            flags["system_prompt"] = Path(folder, "prompt.txt")
            flags["system_prompt"].write_text(_logged_text(log, flags[_PROMPT]), "utf-8-sig")
        return AgentSpec(settings.agent, klass, flags).build(settings, log.header.agent_seed)


@cache
def _is_ours(name: str) -> bool:
    entries = entry_points(group="tales.agents", name=name)
    return bool(entries) and all(entry.module.startswith(_PACKAGE) for entry in entries)


def _built_in(name: str) -> Callable[..., Any] | None:
    if not _is_ours(name):
        return None
    try:
        klass = find_agent(name).klass
    except Unavailable:
        return None
    return klass if klass.__module__.startswith(_PACKAGE) else None


def _logged_text(log: EpisodeLog, sha256: JsonValue) -> str:
    """The text with this hash. It is a system message, or its first or its last paragraphs."""
    systems = (messages[0] for _, messages, _ in log.requests() if messages and messages[0].role == "system")
    for text, _ in groupby(chain((message.content for message in systems), [""])):
        gaps = [gap.start() for gap in re.finditer("(?=\n\n)", text)]
        for part in chain([text], (text[:gap] for gap in gaps), (text[gap + 2 :] for gap in gaps)):
            if hashlib.sha256(part.encode()).hexdigest() == sha256:
                return part
    return "(the text that the settings name)"
