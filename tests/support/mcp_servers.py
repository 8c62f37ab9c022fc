"""Start `tales mcp` and `tales web` as users do, and talk to them with the SDK's client."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from support.processes import wait_until

MCP = (sys.executable, "-m", "tales_mcp")
QUERIES = ("memory", "location", "inventory", "objects_here", "objects", "valid_actions", "get_map")


class Player:
    """The real client, called without `await`. `handle`, once set, goes with every call."""

    def __init__(self, portal, client):
        self.portal, self.client, self.handle = portal, client, None

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def begin(self, tool, **arguments):
        """Send a call, and return its future."""
        if self.handle and tool != "list_games":
            arguments = {"handle": self.handle} | arguments
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def call(self, tool, **arguments):
        result = self.begin(tool, **arguments).result()
        assert not result.is_error, result.content[0].text
        self.handle = result.structured_content.get("handle", self.handle)
        return result

    def text(self, tool, **arguments):
        return self.call(tool, **arguments).content[0].text

    def data(self, tool, **arguments):
        return self.call(tool, **arguments).structured_content

    def error(self, tool, **arguments):
        result = self.begin(tool, **arguments).result()
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def play(self, *actions):
        """The answer to the last."""
        return [self.text("play_action", action=action) for action in actions][-1]


@contextmanager
def connect(server, **options):
    client = Client(server, **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Player(portal, client)


def stdio(*args, command=MCP, env=None, cwd=None, **options):
    environment = os.environ | (env or {})
    words = [*command[1:], *map(str, args)]
    return connect(StdioServerParameters(command=command[0], args=words, env=environment, cwd=cwd), **options)


@contextmanager
def listening(*command):
    """A server's process, with its `url`. It has to stop cleanly on SIGTERM."""
    with tempfile.TemporaryDirectory() as folder, (said := Path(folder, "stderr")).open("w") as stderr:
        process = subprocess.Popen([*map(str, command), "--port", "0"], stderr=stderr)

        def address():
            assert process.poll() is None, said.read_text()
            return re.search(r" at (http://\S+)\s", said.read_text())

        try:
            process.url = wait_until(address, seconds=180)[1]
            yield process
            process.terminate()
            assert process.wait(60) == 0
            assert "Traceback" not in said.read_text(), said.read_text()
        finally:
            process.kill()
            process.wait()


def stored(folder):
    """The episodes of all the runs in a folder."""
    from tales.store import find_runs

    return [log for run in find_runs([folder], on_error=lambda _: None) for log in run.episodes()]
