"""Builds the messages that the LLM agents send."""

from collections.abc import Sequence
from itertools import cycle

from tales._run.records import Message
from tales.adapter import Protocol
from tales.errors import UsageError

SYSTEM_PROMPT = (
    "You are the player of a text adventure. Score as many points as you can, and win if you can.\n"
    "After each message from the game, answer with one short command, such as: open door\n"
    "Write the command alone, on one line. If you are at a loss, the command help may list what the game "
    "understands."
)
"""The system prompt that the LLM agents use by default."""
CUT = "[Earlier steps have been cut.]\n\n"


class History:
    """What a player has seen and done, as the messages to send to a model.

    Each request begins with the previous one unless steps were cut, which lets a provider cache it.

    Args:
        system_prompt: The first message. If it is empty, there is no system message.
        context_limit: How many past steps to keep, or `None` for all.
        conversation: Give each observation and command a message of its own. If it is false, everything but
            the system prompt goes into one message.
        protocol: Under `standard`, the first observation stays when steps are cut, as it may state the task.
            Under `paper`, it is cut like any other.

    Raises:
        UsageError: `context_limit` is below 1.
    """

    def __init__(
        self,
        system_prompt: str = SYSTEM_PROMPT,
        *,
        context_limit: int | None = None,
        conversation: bool = True,
        protocol: Protocol = "standard",
    ) -> None:
        if context_limit is not None and context_limit < 1:
            raise UsageError(f"--context-limit is {context_limit}. Give 1 or more, or leave it out.")
        self.system_prompt = system_prompt
        self.context_limit = context_limit
        self.conversation = conversation
        self.protocol = protocol
        self._opening = ""
        self.cut = 0
        """How many of the oldest steps are gone."""
        self._turns: list[Message] = []

    @property
    def kept(self) -> int:
        """How many past steps a request holds."""
        return len(self._turns) // 2

    def add(self, observation: str, command: str) -> None:
        """Remember a step: what the player saw, and what it answered."""
        if not (self._turns or self.cut) and self.protocol != "paper":
            self._opening = f"{observation}\n\n"
        self._turns += Message("user", f"{observation}\n> "), Message("assistant", f"{command}\n")
        if self.context_limit and self.kept > self.context_limit:
            self._drop(1)

    def messages(
        self, observation: str, *, admissible_commands: Sequence[str] | None = None, aside: Sequence[str] = ()
    ) -> list[Message]:
        """Build the request for the next command. It does not change the history.

        Args:
            observation: What the player sees now.
            admissible_commands: Commands to list after the observation.
            aside: An exchange to put after the observation: a question, which may be empty, and then any
                number of answers and further questions in turn.
        """
        if admissible_commands:
            observation = "\n".join([observation, "", "Admissible commands:", *admissible_commands])
        ending = f"\n\n{aside[0]}" if aside and aside[0] else "\n> "
        turns = [*self._turns, Message("user", observation + ending)]
        turns += map(Message, cycle(("assistant", "user")), aside[1:])
        if self.cut:
            turns[0] = Message("user", self._opening + CUT + turns[0].content)
        if not self.conversation:
            turns = [Message("user", "".join([turn.content for turn in turns]))]
        return [Message("system", self.system_prompt), *turns] if self.system_prompt else turns

    def shorten(self) -> bool:
        """Drop the oldest quarter of the steps, after a request did not fit the model's context.

        Dropping many at once lets the next requests share their beginning.

        Returns:
            Whether there was a step to drop.
        """
        count = -(-self.kept // 4)
        self._drop(count)
        return count > 0

    def _drop(self, count: int) -> None:
        del self._turns[: 2 * count]
        self.cut += count
