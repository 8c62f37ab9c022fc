"""The agent `harness`: another program plays each episode over MCP, and `act` hands over its commands."""

import time
from argparse import ArgumentParser
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty
from typing import TYPE_CHECKING, Any

from tales import journal
from tales.agent import Agent, Resign, register
from tales.errors import TalesError, UsageError
from tales_hosting.commandline import whole_number
from tales_hosting.redaction import HIDDEN, scrub
from tales_mcp import _answers as answers
from tales_mcp._command_line import CommandLine
from tales_models import Model, RequestRejected, add_model_arguments
from tales_models.proxy import ProxyError

if TYPE_CHECKING:
    from tales_mcp._connection import Connection, Request

__all__ = ["Harness"]

_TIME_LIMIT = 3600
_SECONDS_TO_EXIT = 10
_KEPT_CHARACTERS = 20_000
"""Of the start of the output, and as many of its end."""


class Harness(Agent):
    """Starts a command for each episode, and serves it that one game.

    It has no `restore`, so an interrupted episode starts over.

    Args:
        command: The program and its arguments, with `{url}`, `{prompt}`, `{config}` and `{api_base}`.
        time_limit: Seconds for each episode. Waiting for the game or the run's model does not count.
        nb_steps: The episode's limit on steps, for the prompt.
        **flags: Those of `tales_models.Model`. With `llm`, the harness reaches that model through a proxy.

    Raises:
        UsageError: The command or a flag is wrong.
    """

    optional_assists = ("admissible-commands", "inspect", "walkthrough")
    operational = Model.operational
    max_calls = 10_000
    caveat = (
        "The harness ran outside TALES, which checks its steps but can't see what else it used, "
        "such as a walkthrough on the disk or another model."
    )

    def __init__(
        self,
        command: str | None = None,
        time_limit: int = _TIME_LIMIT,
        nb_steps: int | None = None,
        **flags: Any,
    ) -> None:
        if flags.get("api_base") and not flags.get("llm"):
            raise UsageError("--api-base needs --llm, the name of the model on that server.")
        self._model = Model(**flags) if flags.get("llm") else None
        self._command = CommandLine(command, proxied=bool(self._model))
        self._flags = {**flags, "command": self._command.flags}
        self._time_limit, self._nb_steps = time_limit, nb_steps
        self._connection: Connection | None = None
        self._step: Future[Any] | None = None
        self._rejection: str | None = None
        self._seconds_left: float = time_limit

    @property
    def params(self) -> Mapping[str, Any]:
        return self._command.params | (self._model.params if self._model else {})

    def check_setup(self) -> None:
        self._command.require_program()
        if self._model:
            self._model.check_setup()

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        connection = self._connection or self._start(obs, infos)
        self._answer_step(obs, infos, over=False)
        if request := self._serve_until_step(connection, infos):
            self._step = request.answer
            return str(request.argument)

        timed_out = not connection.exit.done()
        output, code = self._finish(connection), connection.exit.result().code
        cause = (
            f"used up its --time-limit of {self._time_limit} s" if timed_out else f"exited with code {code}"
        )
        if self._rejection:  # the fault may be the account's, so the score so far may not be the harness's
            raise TalesError(f"The harness {cause} after its model refused a request: {self._rejection}")
        if not self._step and (code or not connection.reached):
            raise TalesError(f"The harness {cause} before its first step. Its output ends: {output[-2000:]}")
        if code:
            journal.note("harness-stopped", f"The harness {cause}, so the episode has its score so far.")
        raise Resign

    def episode_over(self, obs: str, info: dict[str, Any]) -> None:
        if connection := self._connection:
            self._answer_step(obs, info, over=True)
            self._seconds_left = _SECONDS_TO_EXIT
            try:
                with suppress(Resign):
                    self._serve_until_step(connection, None)
            finally:
                self._finish(connection)

    def play_interrupted(self) -> None:
        if connection := self._connection:
            with suppress(TalesError):  # the log may take no more
                self._finish(connection)

    def _start(self, obs: str, infos: dict[str, Any]) -> "Connection":
        from tales_mcp._connection import Connection  # slow, so mistakes are reported first

        self._step, self._rejection, self._seconds_left = None, None, self._time_limit
        inherited = infos.get("inherited_steps", 0)
        limit = f"You have {self._nb_steps - inherited} steps. " if self._nb_steps else ""
        prompt = (
            "Play this text adventure, and score as many points as you can. Send each command with the tool "
            f"play_action, which costs a step. {limit}Keep playing until it answers GAME OVER. "
            f"The game begins:\n\n{obs.strip()}"
        )
        tools = {name: tool.description for name, tool in answers.ASSISTED.items() if tool.key in infos}
        connection = Connection()
        try:
            connection.start(self._command, prompt, tools, proxied=bool(self._model))
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _answer_step(self, obs: str, info: dict[str, Any], over: bool) -> None:
        if self._step:
            self._step.set_result(answers.observed(obs, info, over))

    def _serve_until_step(self, connection: "Connection", infos: dict[str, Any] | None) -> "Request | None":
        """Answer all else until the harness plays. `None` means that it has ended, or its time has."""
        may_chat = True
        while self._seconds_left > 0:
            journal.check()
            began = time.monotonic()
            try:
                request = connection.requests.get(timeout=0.2)
            except Empty:
                continue
            finally:
                self._seconds_left -= time.monotonic() - began
            if request is None or request.name == "play_action":
                return request
            if request.name == "chat":
                if not may_chat:
                    break
                may_chat = infos is not None  # after the last step, one reply lets it end by itself
                self._chat(request)
            else:
                tool = answers.ASSISTED[request.name]
                request.answer.set_result(tool.answer(infos[tool.key]) if infos else answers.ENDED)
        return None

    def _chat(self, request: "Request") -> None:
        assert self._model
        try:
            request.answer.set_result(self._model.chat(request.argument)[0])
            self._rejection = None
        except RequestRejected as error:
            self._rejection = scrub(str(error), self._flags)
            request.answer.set_exception(ProxyError(400, self._rejection))

    def _finish(self, connection: "Connection") -> str:
        """End its processes, and store and return their output."""
        self._connection = None
        connection.close()
        output = connection.exit.result().output
        for address in filter(None, connection.addresses):
            output = output.replace(address, HIDDEN)
        output = scrub(output, self._flags).strip()
        if (cut := len(output) - 2 * _KEPT_CHARACTERS) > 0:
            output = f"{output[:_KEPT_CHARACTERS]}\n[output left out]\n{output[_KEPT_CHARACTERS + cut :]}"
        if output:
            journal.note("harness-output", output)
        return output


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--command",
        help="the program to start for each episode. {url} is the game's MCP address, {config} a file "
        "with it in the mcpServers form, {prompt} the task, and {api_base} the address of --llm",
    )
    parser.add_argument(
        "--time-limit",
        type=whole_number(1),
        default=_TIME_LIMIT,
        metavar="SECONDS",
        help="for each episode, not counting the wait for --llm (default: %(default)s)",
    )
    add_model_arguments(parser)
    parser.set_defaults(llm=None)


register("harness", "Another program plays, over MCP.", Harness, _add_arguments)
