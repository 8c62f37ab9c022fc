"""The loop of thought, action and observation, with the policies to fall back on."""

import logging
from collections.abc import Callable, Collection, Sequence

from tales.adapter import Protocol
from tales.journal import Message
from tales_agents.explorer._knowledge.commands import normalize, with_known_verb
from tales_agents.explorer._learning.planner import Planner
from tales_agents.explorer._memory.memory import Memory
from tales_agents.explorer._memory.steps import View
from tales_agents.explorer._model import prompt
from tales_agents.explorer._model.prompt import SYSTEM_PROMPT
from tales_agents.explorer._model.reply import InvalidReply, parse_commands, parse_reply
from tales_agents.explorer._policies.policies import Policies
from tales_agents.explorer._policies.routing import Decision

Ask = Callable[[Sequence[Message]], str]

CALLS_PER_STEP = 3
_MOST_PROPOSALS = 15

_logger = logging.getLogger("tales.explorer")


class Explorer:
    """Plays one game. Call `decide`, play its command, and give the outcome to `observe`.

    Args:
        opening: What the game showed at its start.
        ask: Takes messages and returns a model's reply. Without it the policies play alone.
        seed: Breaks the policies' ties.
        without: The names of the policies to switch off.
        system_prompt: It has to ask for the reply that `SYSTEM_PROMPT` describes.
        name: Begins each line that is sent to the logger `tales.explorer`.
        protocol: Under `paper`, prompts do not repeat the game's opening.

    Raises:
        UsageError: A name in `without` is not in `POLICIES`.
    """

    def __init__(
        self,
        opening: View,
        ask: Ask | None = None,
        *,
        seed: int = 0,
        without: Collection[str] = (),
        system_prompt: str = SYSTEM_PROMPT,
        name: str = "",
        protocol: Protocol = "standard",
    ) -> None:
        self.memory = Memory(opening)
        self.policies = Policies(self.memory, seed, without)
        self._planner = Planner(self.memory, may_restart="escape" not in without)
        self._ask, self._system_prompt = ask, system_prompt
        self._protocol = protocol
        self._prefix = f"{name}: " if name else ""

    def start_attempt(self, opening: View) -> None:
        """Begin another attempt at the same game, from its `opening`, with all that has been learnt."""
        self._planner.start_attempt(opening)

    def decide(self) -> str:
        """Return the next command: the model's if it is usable, and else the policies'.

        It calls `ask` up to three times, and once more in a new room where no commands are listed.
        An error that `ask` raises is passed on. The steps of a known route need no call.

        Raises:
            Resign: In an attempt after the first, it has its best score and stops there.
        """
        decision = self._planner.decide() or self.policies.in_darkness()
        if self._ask and not decision:
            self._gather_proposals(self._ask)
            decision = self._ask_for_command(self._ask)
        decision = decision or self._planner.review(self.policies.choose())
        self._log("chose %r (%s)", *decision)
        return decision.command

    def observe(self, command: str, view: View) -> None:
        """Remember that `command` was played, and that the game then showed `view`."""
        record = self._planner.learn(command, view)
        self._log("%s\n  before: %r\n  after: %r", record, record.before.strip(), record.after.strip())

    def _gather_proposals(self, ask: Ask) -> None:
        """Where no commands are listed, the model proposes some, once for each room."""
        memory = self.memory
        if not memory.view.valid and memory.here.proposed is None:
            situation = prompt.build_proposal_prompt(memory, self._protocol)
            raw = ask([Message("system", prompt.PROPOSAL_PROMPT), Message("user", situation)])
            memory.here.proposed = tuple(map(with_known_verb, parse_commands(raw)[:_MOST_PROPOSALS]))
            memory.map.suggest(memory.here.proposed)
            self._log("raw proposals: %r\n  parsed: %s", raw, list(memory.here.proposed))

    def _ask_for_command(self, ask: Ask) -> Decision | None:
        situation = prompt.build_prompt(self.memory, self._protocol)
        messages = [Message("system", self._system_prompt), Message("user", situation)]
        for _ in range(CALLS_PER_STEP):
            raw = ask(messages)
            self._log("raw reply: %r", raw)
            try:
                reply = parse_reply(raw, ("play_action", *prompt.QUERIES))
            except InvalidReply as error:
                self._log("invalid reply: %s", error)
                return None
            self._log("parsed reply: %s", reply)
            self.memory.map.suggest(reply.directions)
            if reply.tool == "play_action":
                return self._unless_ruled_out(reply.arguments["action"])
            answer = f"{reply.tool} says:\n{prompt.QUERIES[reply.tool](self.memory)}\n\nNow use play_action."
            messages = [*messages, Message("assistant", raw), Message("user", answer)]
        return None

    def _unless_ruled_out(self, command: str) -> Decision | None:
        listed = {normalize(valid): valid for valid in self.memory.view.valid or ()}
        command = listed.get(normalize(command)) or with_known_verb(command)
        if objection := self.policies.objection(command):
            self._log("passed over %r: %s", command, objection)
            return None
        return Decision(command, "model")

    def _log(self, message: str, *args: object) -> None:
        _logger.info("%s" + message, self._prefix, *args)
