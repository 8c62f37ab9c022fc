"""OpenAI's Agents SDK plays one episode. It needs `pip install openai-agents`, and nothing of TALES.

tales run harness --llm MODEL --suite tales-mini \\
    --command 'python examples/openai_agents_harness.py {url} {api_base} {prompt}'
"""

import asyncio
import sys

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI


async def play(url, api_base, prompt):
    set_tracing_disabled(True)  # or it sends each conversation to OpenAI
    model = OpenAIChatCompletionsModel("any", AsyncOpenAI(base_url=api_base, api_key="unused"))
    async with MCPServerStreamableHttp({"url": url}, client_session_timeout_seconds=600) as game:
        result = await Runner.run(Agent("player", model=model, mcp_servers=[game]), prompt, max_turns=10_000)
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(play(*sys.argv[1:]))
