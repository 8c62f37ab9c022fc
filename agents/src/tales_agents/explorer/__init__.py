"""A ReAct agent that keeps a map and falls back on policies, in parts that other agents can use."""

from tales.agent import register
from tales_agents.explorer.agent import ExplorerAgent
from tales_agents.explorer.client import RemoteGame, connect
from tales_agents.explorer.decision import Decision
from tales_agents.explorer.history import StepRecord
from tales_agents.explorer.judge import POLICIES
from tales_agents.explorer.memory import Memory
from tales_agents.explorer.policies import Policies
from tales_agents.explorer.prompt import SYSTEM_PROMPT, build_prompt
from tales_agents.explorer.react import Explorer
from tales_agents.explorer.reply import InvalidReply, ParsedReply, parse_reply
from tales_agents.explorer.view import View

__all__ = [
    "POLICIES",
    "SYSTEM_PROMPT",
    "Decision",
    "Explorer",
    "ExplorerAgent",
    "InvalidReply",
    "Memory",
    "ParsedReply",
    "Policies",
    "RemoteGame",
    "StepRecord",
    "View",
    "build_prompt",
    "connect",
    "parse_reply",
]

register("explorer", "maps and explores, with a model or without", ExplorerAgent, ExplorerAgent.add_arguments)
