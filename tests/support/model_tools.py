"""Reply functions for `ModelServer` that call tools, and reject a history as each provider's service does.

Each turn thinks, signs its thinking, and calls `play` twice. The wording of the errors is from:
- OpenAI's Responses: https://github.com/vercel/ai/issues/7543 and https://github.com/maximhq/bifrost/issues/5410
- DeepSeek: https://github.com/openclaw/openclaw/issues/73417
- Gemini: https://github.com/MayDay-wpf/snow-cli/issues/104
The rest follows the types in the providers' libraries, and its wording is unconfirmed.
"""

import json

from support.model_server import Answer, Failure

COMMANDS = ("look", "inventory")
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
PLAY = {
    "type": "function",
    "function": {"name": "play", "description": "Send one move.", "parameters": SCHEMA},
}


def _calls(turn):
    return [(f"call_{turn}_{command}", {"command": command}) for command in COMMANDS]


def _ids(turn):
    return [name for name, _ in _calls(turn)]


def _thinking(turn):
    return f"Thought {turn}.", f"signature-{turn}"


def _document(document):
    return Failure(200, body=json.dumps(document).encode())


def chat(request):
    """It asks for what DeepSeek and Gemini's chat endpoint each want back."""
    messages = request.body["messages"]
    places = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    for turn, place in enumerate(places):
        message, (thinking, signature) = messages[place], _thinking(turn)
        if [each.get("tool_call_id") for each in messages[place + 1 : place + 3]] != _ids(turn):
            return Failure(400, "An assistant message with 'tool_calls' must be followed by tool messages.")
        if message.get("reasoning_content") != thinking:
            return Failure(
                400, "The `reasoning_content` in the thinking mode must be passed back to the API."
            )
        if message["tool_calls"][0].get("extra_content") != {"google": {"thought_signature": signature}}:
            return Failure(400, "Function call is missing a thought_signature in functionCall parts.")
    if request.body.get("tools") != [PLAY]:
        return "No tools."
    thinking, signature = _thinking(len(places))
    calls = [
        {"id": name, "type": "function", "function": {"name": "play", "arguments": json.dumps(arguments)}}
        for name, arguments in _calls(len(places))
    ]
    calls[0]["extra_content"] = {"google": {"thought_signature": signature}}
    return Answer(None, "tool_calls", {"reasoning_content": thinking, "tool_calls": calls})


def responses(request):
    body = request.body
    items = [item for item in body["input"] if "type" in item]
    if stored := [item["id"] for item in items if "id" in item and not body["store"]]:
        return Failure(400, f"Item with id '{stored[0]}' not found. Items are not persisted.")
    called, answered = (
        [item["call_id"] for item in items if item["type"] == kind]
        for kind in ("function_call", "function_call_output")
    )
    if called != answered:
        return Failure(400, "No tool output found for function call.")
    turn = len(called) // 2
    if [item.get("encrypted_content") for item in items[::5]] != [_thinking(n)[1] for n in range(turn)]:
        return Failure(400, "A 'function_call' was provided without its required 'reasoning' item.")
    if body.get("tools") != [{"type": "function", **PLAY["function"]}]:
        return "No tools."
    thinking, signature = _thinking(turn)
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": thinking}]}
    if "reasoning.encrypted_content" in body.get("include", ()):
        reasoning["encrypted_content"] = signature
    calls = [
        {
            "type": "function_call",
            "id": "fc_1",
            "call_id": name,
            "name": "play",
            "arguments": json.dumps(given),
        }
        for name, given in _calls(turn)
    ]
    usage = {"input_tokens": 90, "output_tokens": 10}
    return _document(
        {"object": "response", "status": "completed", "output": [reasoning, *calls], "usage": usage}
    )


def anthropic(request):
    def thoughts(turn):
        thinking, signature = _thinking(turn)
        signed = {"type": "thinking", "thinking": thinking, "signature": signature}
        return [signed, {"type": "redacted_thinking", "data": f"hidden-{turn}"}]

    messages = request.body["messages"]
    for turn, message in enumerate(messages[1::2]):
        results = [block for each in messages[2 * turn + 2 :][:1] for block in each["content"]]
        if [block.get("tool_use_id") for block in results[:2]] != _ids(turn):
            return Failure(400, "`tool_use` ids were found without `tool_result` blocks immediately after.")
        if message["content"][:2] != thoughts(turn):
            return Failure(
                400, "When `thinking` is enabled, an assistant turn must start with a thinking block."
            )
    if request.body.get("tools") != [
        {"name": "play", "description": "Send one move.", "input_schema": SCHEMA}
    ]:
        return "No tools."

    turn = len(messages) // 2
    signed, redacted = thoughts(turn)
    thought = [
        {"type": "thinking_delta", "thinking": signed["thinking"]},
        {"type": "signature_delta", "signature": signed["signature"]},
    ]
    blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thought), (redacted, [])]
    for name, arguments in _calls(turn):
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        blocks.append(({"type": "tool_use", "id": name, "name": "play", "input": {}}, [delta]))
    usage = {"input_tokens": 90, "output_tokens": 10}
    start = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    events = [{"type": "message_start", "message": start}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}]
    events += [{"type": "message_stop"}]
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Failure(200, headers={"Content-Type": "text/event-stream"}, body=stream.encode())


def gemini(request):
    def rejected(message):
        return Failure(400, body=json.dumps([{"error": {"code": 400, "message": message}}]).encode())

    contents = request.body["contents"]
    places = [place for place, content in enumerate(contents) if content["role"] == "model"]
    for turn, place in enumerate(places):
        results = [part for each in contents[place + 1 :][:1] for part in each["parts"]]
        if [part.get("function_response", {}).get("name") for part in results] != ["play", "play"]:
            return rejected("The number of function response parts must equal that of function call parts.")
        if contents[place]["parts"][0].get("thoughtSignature") != _thinking(turn)[1]:
            return rejected("Function call is missing a thought_signature in functionCall parts.")
    thinking, signature = _thinking(len(places))
    calls = [{"functionCall": {"name": "play", "args": arguments}} for _, arguments in _calls(len(places))]
    calls[0]["thoughtSignature"] = signature
    offered = request.body.get("tools") == [{"functionDeclarations": [PLAY["function"]]}]
    parts = [{"text": thinking, "thought": True}, *calls] if offered else [{"text": "No tools."}]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 90, "candidatesTokenCount": 10, "totalTokenCount": 100}
    return _document([{"candidates": [candidate], "modelVersion": "m", "usageMetadata": usage}])
