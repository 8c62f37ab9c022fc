"""Runs under the peer's Python. Its wheel has no runner, so this drives its envs and its zero-shot agent."""

import json
import sys
from pathlib import Path
from typing import Any

import gymnasium as gym

import tales.token


def count_tokens(*, messages: Any = None, text: str | None = None) -> int:
    """The peer's own counter downloads a vocabulary. This one costs it less time."""
    return (sum(len(message["content"]) for message in messages or ()) + len(text or "")) // 4


def play(game: str, steps: int, log_dir: Path) -> None:
    from agents.llm import LLMAgent

    agent = LLMAgent(llm="loopback", seed=20241001, context_limit=None, act_temp=0.0, conversation=True)
    env = gym.make(f"tales/{game}-v0", disable_env_checker=True)
    observation, info = env.reset()
    rows = []
    for step in range(1, steps + 1):
        action, stats = agent.act(observation, info["score"], False, info)
        answer, _, done, info = env.step(action)
        rows.append({"step": step, "observation": observation, "action": action, "feedback": answer, **stats})
        observation = answer
        if done and info["won"] and info["score"] == info["max_score"]:
            break
        if done:
            opening, info = env.reset()
            observation += f"\n\n-= Restarting =-\n{opening}"
    env.close()
    (log_dir / f"{game}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    tales.token.get_token_counter = lambda model=None: count_tokens
    steps, log_dir, *games = sys.argv[1:]
    Path(log_dir).mkdir()
    for game in games:
        play(game, int(steps), Path(log_dir))
