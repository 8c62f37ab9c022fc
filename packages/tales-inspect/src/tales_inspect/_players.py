"""Two ways for Inspect's models to play: by their replies, or by a tool."""

from inspect_ai.agent import Agent, AgentState, agent, react
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolError, tool
from inspect_ai.util import store

from tales.errors import GameOver, UsageError
from tales.rollout import SYSTEM_PROMPT, History, parse_command, split_thinking
from tales_inspect._samples import current_game

_ROLES: dict[str, type[ChatMessage]] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}
_TOOL_PROMPT = (
    "Play this text adventure, and score as many points as you can. Send each command with the tool play. "
    "Keep playing until it answers GAME OVER."
)
_IDLE, _MOST_IDLE = "tales:idle", 3


def shown() -> str:
    """What a player with tools sees now."""
    game = current_game()
    commands = game.info.get("admissible_commands")
    after = ["", "GAME OVER"] if game.over else ["", "Admissible commands:", *commands] if commands else []
    return "\n".join([game.observation, *after])


@solver
def zero_shot(
    system_prompt: str = SYSTEM_PROMPT, context_limit: int | None = None, extract: str | None = None
) -> Solver:
    """Send the messages of `tales run zero-shot`, and play each reply. Sampling is Inspect's to set.

    Args:
        system_prompt: The first message.
        context_limit: How many past steps to show. By default all that fit.
        extract: Where the command is in a longer reply, as for `tales.rollout.parse_command`.

    Returns:
        The solver.

    Raises:
        UsageError: `context_limit` or `extract` is not allowed.
    """
    History(context_limit=context_limit), parse_command("", extract=extract)  # refused before any is paid for

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        game, history = current_game(), History(system_prompt, context_limit=context_limit)
        state.tools = []
        while not (game.over or state.completed):
            observation, commands = game.observation, game.info.get("admissible_commands")
            messages = history.messages(observation, admissible_commands=commands)
            state.messages = [_ROLES[message.role](content=message.content) for message in messages]
            state = await generate(state, tool_calls="none")
            if state.output.stop_reason == "model_length":
                if not history.shorten():
                    raise UsageError("The model's context can't hold even one step. Give it a larger one.")
                continue
            reply = "" if state.output.stop_reason == "content_filter" else state.output.completion
            command = parse_command(reply, extract=extract)
            history.add(observation, split_thinking(reply)[1].strip() if extract else command)
            await game.step(command)
        return state

    return solve


@tool(parallel=False)
def play() -> Tool:
    """Make the tool with which any of Inspect's agents plays the sample's game. Each call is one step."""

    async def execute(command: str) -> str:
        """Send one command to the game, and read its answer. Each costs a step.

        Args:
            command: One short command, such as: open door
        """
        try:
            await current_game().step(command)
        except GameOver as error:
            raise ToolError(str(error)) from None
        store().set(_IDLE, -1)
        return shown()

    return execute


@agent
def tool_player(prompt: str = _TOOL_PROMPT) -> Agent:
    """Make Inspect's ReAct agent with the tool `play`. After three replies with no step, it has resigned.

    Args:
        prompt: The system prompt.

    Returns:
        The agent.
    """

    async def on_continue(state: AgentState) -> bool | str:
        store().set(_IDLE, idle := store().get(_IDLE, 0) + 1)
        if current_game().over or idle >= _MOST_IDLE:
            return False
        return bool(state.output.message.tool_calls) or "The game goes on. Send a command with the tool play."

    return react(prompt=prompt, tools=[play()], submit=False, on_continue=on_continue, truncation="auto")
