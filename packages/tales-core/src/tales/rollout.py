"""The messages to send to a model, and the command in its reply. They need no LLM library."""

from tales._rollout.history import SYSTEM_PROMPT, History
from tales._rollout.replies import parse_command, split_thinking

__all__ = ["SYSTEM_PROMPT", "History", "parse_command", "split_thinking"]
