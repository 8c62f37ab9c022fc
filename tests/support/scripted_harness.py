"""A harness with only the standard library: `scripted_harness.py URL_OR_CONFIG PROMPT STEP...`.

A step is a command to play, or Python after `!`.
"""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

url, prompt, *steps = sys.argv[1:]
if not url.startswith("http"):
    url = json.loads(Path(url).read_text())["mcpServers"]["game"]["url"]


def post(address, **body):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with urlopen(Request(address, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def mcp(method, **params):
    return post(url, jsonrpc="2.0", id=1, method=method, params=params)["result"]


def tools():
    return [tool["name"] for tool in mcp("tools/list")["tools"]]


def call(name, **arguments):
    return mcp("tools/call", name=name, arguments=arguments)["content"][0]["text"]


def chat(text):
    address = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = post(address, model="dearer", messages=[{"role": "user", "content": text}])
    return reply["choices"][0]["message"]["content"]


for step in steps:
    exec(step[1:]) if step.startswith("!") else print(call("play_action", action=step))
    sys.stdout.flush()
