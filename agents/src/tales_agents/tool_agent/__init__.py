"""The agent `tools`, which plays through tool calls, keeps notes and has its history summarised."""

from tales.agent import register
from tales_agents.tool_agent._agent import ToolAgent
from tales_agents.tool_agent._tools import tool

__all__ = ["ToolAgent", "tool"]

register("tools", "gives a model tools to play, keep notes and see a map", ToolAgent, ToolAgent.add_arguments)
