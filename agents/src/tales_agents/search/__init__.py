"""The agent `search`, and its search for use in a script."""

from tales.agent import register
from tales_agents.search._agent import SearchAgent, add_arguments
from tales_agents.search._search import Route, find_route

__all__ = ["Route", "SearchAgent", "find_route"]

register(
    "search",
    "searches a copy of the game, with no model, and plays the best route",
    SearchAgent,
    add_arguments,
)
