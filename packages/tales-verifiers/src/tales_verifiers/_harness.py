"""The player's side of a turn."""

from functools import cache
from typing import Any

import httpx
import openai
import verifiers.v1 as vf
from verifiers.v1.dialects.chat import message_to_wire
from verifiers.v1.harnesses.utils.compaction import is_context_overflow

_tls = cache(httpx.create_ssl_context)  # which takes longer to build than a step takes to play


class ChatHarness(vf.Harness[vf.HarnessConfig]):
    """Makes one model call for each turn, from this process. verifiers' own start a program for each."""

    APPENDS_SYSTEM_PROMPT = SUPPORTS_RESUME = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace[Any, Any, Any],
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        """Send the conversation through verifiers' endpoint, which records the reply."""
        system, prompt = self.resolve_prompt(data)
        turns = [vf.UserMessage(content=prompt)] if isinstance(prompt, str) else prompt or []
        messages: list[Any] = [{"role": "system", "content": system}] if system else []
        messages += map(message_to_wire, turns)
        http = httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=None)
        async with openai.AsyncOpenAI(
            base_url=endpoint, api_key=secret, timeout=None, http_client=http
        ) as api:
            try:
                # `chat.completions.create` would spend most of a step on the types of the earlier messages.
                body = {"model": ctx.model, "messages": messages}
                await api.post("/chat/completions", body=body, cast_to=object)
            except openai.APIError as error:  # also how a limit on turns or tokens shows
                if (
                    trace.num_turns
                    and isinstance(error, openai.APIStatusError)
                    and is_context_overflow(error)
                ):
                    trace.stop("context_full")  # a limit, as in verifiers' own harnesses
                return vf.ProgramResult(exit_code=1, stdout="", stderr=str(error))
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")
