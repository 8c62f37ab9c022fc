"""Calls into one JVM, over py4j's wire protocol.

py4j's own client frees Java objects late, from a background thread, and shares its sockets with
forked children. This one has a single connection and no thread. What needs no answer, such as freeing
an object that Python has dropped, is sent with the next call.
"""

import base64
import io
import os
import socket
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from py4j.protocol import GATEWAY_SERVER_OBJECT_ID, escape_new_line, get_command_part, unescape_new_line

from tales.errors import EngineError, EngineLost
from tales_jvm._process import JavaProcess
from tales_jvm.java import JavaEngine

__all__ = ["JavaObject", "Jvm"]

_FREE = "m\nd\n{}\ne\n".format
_MOST_AT_ONCE = 1000
"""Commands. Their answers must fit the socket's buffer, as none is read until all are sent."""


class JavaObject:
    """An object in a JVM, which keeps it for as long as this handle lives."""

    __slots__ = ("id", "jvm")

    def __init__(self, jvm: "Jvm", id: str) -> None:
        self.jvm, self.id = jvm, id

    def call(self, method: str, *args: object) -> Any:
        """Call a method. Strings, numbers, booleans, bytes and null come back as Python values, and the
        rest as handles.
        """
        return self.jvm.request(f"c\n{self.id}\n{method}\n", args)

    def queue(self, method: str, *args: object) -> None:
        """Call a method just before the next `call`, which raises any error. That saves a round trip."""
        self.jvm.queued.append(_command(f"c\n{self.id}\n{method}\n", args))

    def get(self, *getters: str) -> Any:
        """Call a chain of methods that take no arguments."""
        value: Any = self
        for getter in getters:
            value = value.call(getter)
        return value

    def __del__(self) -> None:
        self.jvm.queued.append(_FREE(self.id))


class Jvm:
    """Starts a JVM with an engine's jar, and calls into it. A call that fails raises `EngineError`.

    Raises:
        Unavailable: Java or the jar is missing, or Java can't start.
    """

    def __init__(self, engine: JavaEngine) -> None:
        self.lock = threading.RLock()
        """Taken by each call. Hold it to keep other threads out of a series of calls."""
        self.queued: deque[str] = deque()
        self.process = JavaProcess(engine)
        self._socket = socket.socket()
        self._socket.settimeout(None)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._answers = io.BufferedReader(self._socket.makefile("rb", buffering=0))
        try:
            self._socket.connect(("127.0.0.1", self.process.port))
            self._exchange(f"A\n{self.process.token}\n")
            self._answer_at_once()
            self._configure(engine)
        except BaseException:
            self.stop()
            raise

    def new(self, name: str, *args: object) -> JavaObject:
        """Construct an object of the class with this full name."""
        made: JavaObject = self.request(f"i\n{name}\n", args)
        return made

    def static(self, name: str, method: str, *args: object) -> Any:
        """Call a static method of the class with this full name."""
        return self.request(f"c\nz:{name}\n{method}\n", args)

    def constant(self, name: str, field: str) -> Any:
        """Read a static field of the class with this full name."""
        return self.request(f"r\nm\n{name}\n{field}\n")

    def singleton(self, name: str) -> JavaObject:
        """Return the Scala `object` with this full name."""
        found: JavaObject = self.constant(f"{name}$", "MODULE$")
        return found

    def private_field(self, name: str, field: str) -> JavaObject:
        """A `java.lang.reflect.Field` that may be read and written."""
        found: JavaObject = self.static("java.lang.Class", "forName", name).call("getDeclaredField", field)
        found.call("setAccessible", True)
        return found

    def elements(self, array: JavaObject) -> list[Any]:
        """The elements of a Java array."""
        length = self.static("java.lang.reflect.Array", "getLength", array)
        return [self.static("java.lang.reflect.Array", "get", array, index) for index in range(length)]

    def strings(self, items: JavaObject) -> list[str]:
        """A Java list of one-line strings, fetched at once."""
        joined: str = self.static("java.lang.String", "join", "\n", items)
        return joined.split("\n") if joined else []

    def request(self, head: str, args: Sequence[object] = ()) -> Any:
        """Send one command of the protocol, and decode its answer."""
        return self._exchange(_command(head, args))

    def alive(self) -> bool:
        """Whether the JVM is running and connected."""
        return not self._answers.closed and self.process.alive()

    def stop(self) -> None:
        """End the JVM, and close the connection to it."""
        self.process.stop()
        self._answers.close()
        self._socket.close()

    def disown(self) -> None:
        """In a forked child: let go of the parent's JVM without disturbing it."""
        self.lock = threading.RLock()
        self.process.disown()
        self._answers.raw.close()  # another thread of the parent may have held the buffer's lock
        self._socket.close()

    def _exchange(self, command: str) -> Any:
        with self.lock:
            if not self.alive():
                raise EngineLost("its JVM has ended")
            commands = [*(self.queued.popleft() for _ in range(len(self.queued))), command]
            answers: list[str] = []
            try:
                while some := commands[len(answers) : len(answers) + _MOST_AT_ONCE]:
                    self._socket.sendall("".join(some).encode(errors="replace"))
                    answers += [self._answers.readline().decode() for _ in some]
            except (OSError, ValueError):
                answers = [""]
            except BaseException:
                self.stop()  # interrupted: this answer would be taken for the next call's
                raise
            if not answers[-1].endswith("\n"):
                self.stop()
                raise EngineError("its JVM died")
        return [self._decode(answer) for answer in answers][-1]

    def _answer_at_once(self) -> None:
        """Java holds back the end of a long answer, and any second answer, for 40 ms. py4j has no option."""
        field = self.private_field("py4j.GatewayServer", "connections")
        connections = self.request(f"c\n{field.id}\nget\nr{GATEWAY_SERVER_OBJECT_ID}\n")
        while connections.call("isEmpty"):  # ours is served a moment before it is listed
            pass
        for connection in self.elements(connections.call("toArray")):
            connection.call("getSocket").call("setTcpNoDelay", True)

    def _configure(self, engine: JavaEngine) -> None:
        # If we are killed, Java sees its input close, and deletes these files as it exits.
        for name in ("", *engine.data_files):
            self.new("java.io.File", self.process.folder, name).call("deleteOnExit")
        # Engines print as they play, and nobody reads it.
        nowhere = self.new("java.io.BufferedOutputStream", self.new("java.io.FileOutputStream", os.devnull))
        self.static("java.lang.System", "setOut", self.new("java.io.PrintStream", nowhere))
        # Ctrl-C goes to the whole process group, and Python may catch it and play on.
        ignore = self.constant("sun.misc.SignalHandler", "SIG_IGN")
        self.static("sun.misc.Signal", "handle", self.new("sun.misc.Signal", "INT"), ignore)

    def _decode(self, answer: str) -> Any:
        succeeded, kind, value = answer[1] == "y", answer[2], answer[3:-1]
        if not succeeded:
            cause = JavaObject(self, value).call("toString") if kind == "r" else unescape_new_line(value)
            raise EngineError(cause.partition("\n")[0])
        match kind:
            case "s":
                return unescape_new_line(value) if "\\" in value else value
            case "i" | "L":
                return int(value)
            case "d":
                return float(value)
            case "b":
                return value == "true"
            case "j":
                return base64.b64decode(value)
            case "n" | "v":
                return None
        return JavaObject(self, value)


def _command(head: str, args: Sequence[object]) -> str:
    return "".join([head, *map(_encode, args), "e\n"])


def _encode(value: object) -> str:
    if isinstance(value, JavaObject):
        return f"r{value.id}\n"
    if isinstance(value, str):
        return f"s{escape_new_line(value)}\n"
    return str(get_command_part(value))
