"""A real JVM, with an empty jar for its engine."""

import os
import signal
import socket
import subprocess
import sys
import time
import zipfile

import psutil
import pytest

from support.needs import missing
from tales.errors import EngineError, EngineLost, Unavailable
from tales_jvm.bridge import Jvm
from tales_jvm.java import JavaEngine, find_java
from tales_jvm.shared import shared_jvm

ENGINE = JavaEngine("empty_engine", "empty.jar", data_files=("data.txt",))
PROLOGUE = f"""
import os, time
from tales_jvm.java import JavaEngine
from tales_jvm.shared import shared_jvm
ENGINE = {ENGINE!r}
jvm = shared_jvm(ENGINE)
print(jvm.process.process.pid, flush=True)
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals and fork")


@pytest.fixture(autouse=True)
def temp(tmp_path, monkeypatch):
    """Installs the engine, and gives the temporary folder of the programs that a test starts."""
    try:
        find_java()
    except Unavailable as error:
        missing(str(error))
    package = tmp_path / "site" / "empty_engine"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "data.txt").write_text("data")
    zipfile.ZipFile(package / "empty.jar", "w").close()
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    return tmp_path / "temp"


@pytest.fixture
def jvm():
    yield shared_jvm(ENGINE)
    shared_jvm(ENGINE).stop()


@pytest.fixture
def program():
    """Starts a Python program that has a JVM, and gives both processes."""
    started = []

    def start(code):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        python = subprocess.Popen(
            [sys.executable, "-c", PROLOGUE + code], text=True, start_new_session=True, **pipes
        )
        started.append(python)
        return python, psutil.Process(int(python.stdout.readline()))

    yield start
    for python in started:
        with python:
            python.kill()


def ends(process):
    deadline = time.monotonic() + 60
    try:
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.05)
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_values_make_the_round_trip(jvm):
    for value in ("", "e", "two\nlines\r\n", "back\\slash \\n", "é🙂\u2028", -7, 2**40, 0.25, True):
        assert jvm.static("java.util.Objects", "requireNonNull", value) == value
    words = jvm.new("java.util.ArrayList")
    assert jvm.strings(words) == []
    words.call("add", "north")
    words.call("add", "south")
    assert jvm.strings(words) == jvm.elements(words.call("toArray")) == ["north", "south"]


def test_an_exception_is_an_engine_error_and_spares_the_jvm(jvm):
    with pytest.raises(EngineError, match="NumberFormatException"):
        jvm.static("java.lang.Integer", "parseInt", "x")
    assert jvm.static("java.lang.Integer", "parseInt", "3") == 3
    assert shared_jvm(ENGINE) is jvm


def test_dropped_objects_are_freed(jvm):
    bindings = jvm.request("c\nGATEWAY_SERVER\ngetGateway\n").call("getBindings")
    before = bindings.call("size")
    held = [jvm.new("java.lang.Object") for _ in range(100)]
    assert bindings.call("size") == before + len(held)
    del held
    assert bindings.call("size") == before


def test_more_objects_than_are_sent_at_once_are_all_freed(jvm):
    bindings = jvm.request("c\nGATEWAY_SERVER\ngetGateway\n").call("getBindings")
    before = bindings.call("size")
    [jvm.new("java.lang.Object") for _ in range(2500)]
    assert bindings.call("size") == before


def test_queued_calls_come_first_and_the_next_call_raises_their_error(jvm):
    numbers = jvm.new("java.util.ArrayList")
    for number in range(2500):
        numbers.queue("add", number)
    assert numbers.call("toString") == str(list(range(2500)))
    numbers.queue("get", -1)
    with pytest.raises(EngineError, match="IndexOutOfBounds"):
        numbers.call("size")
    assert numbers.call("size") == 2500


def test_java_holds_no_answer_back(jvm):
    field = jvm.private_field("py4j.GatewayServer", "connections")
    ours = jvm.request(f"c\n{field.id}\nget\nrGATEWAY_SERVER\n").call("get", 0)
    assert ours.get("getSocket", "getTcpNoDelay") is True


def test_the_gateway_is_on_loopback_and_needs_the_token(jvm):
    sockets = psutil.Process(jvm.process.process.pid).net_connections()
    assert {found.laddr.ip.removeprefix("::ffff:") for found in sockets} == {"127.0.0.1"}
    with socket.create_connection(("127.0.0.1", jvm.process.port)) as other:
        other.sendall(b"c\nz:java.lang.Math\nabs\ni-3\ne\n")
        assert not other.recv(1000).startswith(b"!y")


def test_a_dead_jvm_is_replaced_and_its_objects_raise(jvm, temp):
    thing = jvm.new("java.lang.Object")
    with pytest.raises(EngineError, match="died"):
        jvm.static("java.lang.Runtime", "getRuntime").call("halt", 1)
    assert not os.listdir(temp)
    assert shared_jvm(ENGINE).new("java.io.File", "data.txt").call("length") == 4
    with pytest.raises(EngineLost):
        thing.call("toString")


def test_options_for_other_programs_are_ignored(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:+UseG1GC")
    monkeypatch.setenv("TALES_JAVA_OPTIONS", "-Dcolour=blue")
    jvm = Jvm(ENGINE)
    assert jvm.static("java.lang.System", "getProperty", "colour") == "blue"
    jvm.stop()


@pytest.mark.parametrize("options", ["-Xmx1k", "'unclosed"])
def test_a_jvm_that_cannot_start_is_explained(monkeypatch, temp, options):
    monkeypatch.setenv("TALES_JAVA_OPTIONS", options)
    with pytest.raises(Unavailable, match="TALES_JAVA_OPTIONS"):
        Jvm(ENGINE)
    assert not os.listdir(temp)


def test_a_normal_exit_leaves_nothing(program, temp):
    python, java = program("input()")
    assert python.communicate("\n") == ("", "")
    assert not java.is_running()
    assert not os.listdir(temp)


@posix_only
@pytest.mark.parametrize("how", ["kill the parent", "terminate the group"])
def test_a_signal_leaves_nothing(program, temp, how):
    python, java = program("input()")
    assert os.getpgid(java.pid) == python.pid
    python.kill() if how == "kill the parent" else os.killpg(python.pid, signal.SIGTERM)
    assert ends(java)
    assert not os.listdir(temp)


@posix_only
def test_ctrl_c_is_silent_and_spares_the_jvm(program):
    python, _ = program("""
try:
    print(flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.5)
    print(jvm.static("java.lang.Math", "abs", -3))
""")
    python.stdout.readline()
    os.killpg(python.pid, signal.SIGINT)
    assert python.communicate() == ("3\n", "")


@pytest.mark.slow
@posix_only
def test_a_forked_child_has_its_own_jvm_and_does_not_keep_its_parents(program, temp):
    python, java = program("""
if os.fork() == 0:
    print(shared_jvm(ENGINE).process.process.pid, jvm.alive(), flush=True)
    input()
    os._exit(0)
time.sleep(600)
""")
    pid, inherited_alive = python.stdout.readline().split()
    childs_java = psutil.Process(int(pid))
    assert (childs_java != java, inherited_alive, java.is_running()) == (True, "False", True)
    python.kill()
    assert ends(java)
    assert childs_java.status() != psutil.STATUS_ZOMBIE
    python.communicate("\n")
    assert ends(childs_java)
    assert not os.listdir(temp)
