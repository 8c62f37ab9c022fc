"""ReAct as papers run it: worked examples, and one call a step that gives a thought or a command."""

import hashlib
import re
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tales.agent import Thought
from tales.rollout import parse_command
from tales_agents.llm_agents import _examples
from tales_agents.llm_agents._zero_shot import ZeroShotAgent
from tales_models import estimate_tokens

FEW_SHOT_SYSTEM_PROMPT = (
    "You are the player of a text adventure. Score as many points as you can, and win if you can.\n"
    "After each message from the game, answer with one line. It is either a short command, or a thought that "
    'begins with "think:". A thought uses up a turn, changes nothing, and is answered "OK."\n'
    'In the examples that follow, the lines that begin with ">" are the player\'s. Your own game comes after '
    "them."
)
_THOUGHT = re.compile(r"think ?:", re.IGNORECASE)


class FewShotAgent(ZeroShotAgent):
    """`zero-shot`, with worked examples after the system prompt. A reply that begins `think:` is a thought.

    Its keyword `examples` is a file, a folder, or a dictionary of texts by a part of a game's name.
    """

    paced = True
    default_system_prompt = FEW_SHOT_SYSTEM_PROMPT
    operational = ZeroShotAgent.operational | {"examples"}

    def __init__(self, **flags: Any) -> None:
        super().__init__(**flags)
        given = flags.get("examples") or _examples.BUILT_IN
        self._examples = given if isinstance(given, Mapping) else _examples.read(given)

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument_group("examples").add_argument(
            "--examples",
            type=_examples.read_argument,
            metavar="PATH",
            help="a file of worked examples, or a folder of .txt files named for the games that they are for "
            "(default: one short example)",
        )

    def check_games(self, games: Sequence[str]) -> None:
        for game in games:
            _examples.choose(self._examples, game)

    def reset(self, obs: str, info: dict[str, Any], env_name: str) -> None:
        examples = self._examples[_examples.choose(self._examples, env_name)]
        self.history.system_prompt = "\n\n".join(filter(None, [self._system_prompt, examples]))

    def read(self, reply: str) -> str:
        # Only the first line counts: after examples, a model tends to write the game's answer as well.
        line = parse_command(parse_command(reply).partition("\n")[0])
        if self._flags.extract and not _THOUGHT.match(line):
            line = super().read(reply)
        return Thought(line) if _THOUGHT.match(line) else line

    def _calls(self, prompt: int) -> Iterator[tuple[int, int]]:
        return super()._calls(prompt + max(map(estimate_tokens, self._examples.values())))

    @property
    def params(self) -> dict[str, Any]:
        # Not a dictionary, where a name such as `key` would be taken for that of a secret.
        hashes = [[name, hashlib.sha256(text.encode()).hexdigest()] for name, text in self._examples.items()]
        return super().params | {"examples_sha256": sorted(hashes)}

    @property
    def param_labels(self) -> dict[str, str]:
        return super().param_labels | {"examples_sha256": getattr(self._examples, "name", "unnamed")}
