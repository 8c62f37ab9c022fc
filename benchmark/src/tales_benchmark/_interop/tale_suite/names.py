"""tale-suite keeps a run's settings in names: `tales_<agent's uid>/<game>/a0_sNone_steps100.jsonl`."""

import ast
import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import JsonValue

from tales import registry
from tales.adapter import Protocol
from tales.store import Header, RunSettings
from tales_benchmark._interop.tale_suite import ORIGIN
from tales_benchmark._interop.tale_suite.rollout import Row, split_prompt
from tales_benchmark._results.sampling import FLAGS, as_sent, overrides

FILE_NAME = re.compile(r"a(?P<admissible>[01])_s(?P<seed>None|\d+)(?:_steps(?P<steps>[1-9]\d*))?")

_START = "{llm}_s{seed}_c{context_limit}"
_UIDS = {
    "llm-walkthrough": f"LLMAgent_{_START}_t{{act_temp}}_convTrueWalkthrough Agent",  # True either way
    "zero-shot": f"LLMAgent_{_START}_t{{act_temp}}_conv{{conversation}}",
    "react": f"ReactAgent_{_START}_t{{act_temp}}_cotT{{cot_temp}}"
    "_cotN{cot_max_tokens}_conv{conversation}",
    "reasoning": f"ReasoningAgent_{_START}_conv{{conversation}}_actT{{act_temp}}_cotT{{cot_temp}}"
    "_effort{reasoning_effort}",
    "random": "RandomAgent_s{seed}",
    "walkthrough": "WalkthroughAgent",
    "human": "HumanAgent",
}
_LONGEST_REST = 60
_FIELD = re.compile(r"{(\w+)}")
_VALUES = {"llm": ".+", "seed": r"-?\d+|None", "conversation": "True|False"}
_ONE_PROMPT = ("zero-shot", "react", "reasoning")
"""The agents whose system prompt is known to be the same in every game."""


class Setup(NamedTuple):
    """All that tale-suite records of how an episode was played."""

    uid: str
    admissible_commands: bool
    game_seed: int | None
    nb_steps: int
    protocol: Protocol = "paper"
    """Only an export of ours can record another."""

    def settings(self, rows: Sequence[Row] = ()) -> RunSettings:
        agent, params, tag = _read_uid(self.uid)
        first = split_prompt(rows[0].prompt) if rows and agent in _ONE_PROMPT else []
        if first and first[0].role == "system":
            params["system_prompt_sha256"] = hashlib.sha256(first[0].content.strip().encode()).hexdigest()
        granted = {
            "admissible-commands": self.admissible_commands,
            "walkthrough": agent in ("walkthrough", "llm-walkthrough"),
        }
        return RunSettings(
            agent=agent,
            params=params,
            protocol=self.protocol,
            assists=tuple(name for name in granted if granted[name]),
            nb_steps=self.nb_steps,
            game_seed=self.game_seed,
            tag=tag,
            origin=ORIGIN,
        )


def uid(settings: RunSettings, header: Header) -> str:
    """What tale-suite would call the agent of this episode, and then what that name can't hold."""
    given = overrides(settings)
    own_seed = header.agent_seed is not None and "seed" not in given
    values = as_sent(settings) | ({"seed": header.agent_seed} if own_seed else {})
    template = _UIDS.get(settings.agent, "")
    name = _FIELD.sub(lambda field: str(values.get(field[1])), template) or settings.agent + "".join(
        f"_{mark}{values[key]}" for mark, key in (("", "llm"), ("s", "seed")) if values.get(key)
    )
    held = set(_FIELD.findall(template))
    others = {option: value for option, value in given.items() if held.isdisjoint(FLAGS.get(option, ()))}
    others |= {"extract": values["extract"]} if values.get("extract") else {}
    rest = re.sub(
        r"[^\w.=]+", "-", "_".join(f"{key}={others[key]}" for key in sorted(others)), flags=re.ASCII
    )
    if len(rest) > _LONGEST_REST:
        rest = f"{rest[:_LONGEST_REST]}-{settings.id}"
    return "_".join(filter(None, [name, rest, settings.tag]))


def is_tale_suites(agent: str) -> bool:
    return agent in _UIDS


def file_name(settings: RunSettings, header: Header, nb_steps: int | None) -> str:
    name = f"a{int('admissible-commands' in settings.assists)}_s{header.game_seed}"
    return f"{name}_steps{nb_steps}" if nb_steps else name


def framework_of(game: str) -> str | None:
    """Known for the benchmark's own games even where their adapter is not installed."""
    by_prefix = (name for name, known in registry.SUITE.items() if game.startswith(known.prefix))
    return registry.env2task.get(game) or (next(by_prefix, None) if game.isalnum() else None)


def _read_uid(text: str) -> tuple[str, dict[str, JsonValue], str | None]:
    """Our name for the agent, its parameters, and as a tag whatever was added to the name."""
    for agent, template in _UIDS.items():
        pattern = _FIELD.sub(lambda field: f"(?P<{field[1]}>{_VALUES.get(field[1], '[^_ ]+')})", template)
        if match := re.fullmatch(f"{pattern}(?:[_ -]+(?P<tag>.+))?", text):
            fields = match.groupdict()
            tag = fields.pop("tag")
            return agent, {name: _value(name, value) for name, value in fields.items()}, tag
    return text, {}, None


def _value(name: str, text: str) -> JsonValue:
    try:
        value = ast.literal_eval(text) if name != "llm" else text
    except (ValueError, SyntaxError):
        return text
    if not isinstance(value, int | float | None):
        return text
    return float(value) if name.endswith("_temp") and value is not None else value
