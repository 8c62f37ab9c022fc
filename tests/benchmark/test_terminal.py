"""A terminal that goes away, and text that was typed elsewhere."""

import fcntl
import os
import pty
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from support.cli import command, episodes
from support.model_server import ModelServer
from support.needs import needs_our_agents
from support.processes import wait_until

WAITING = """
import time
from pathlib import Path
from scripted import Scripted, add_arguments, register

class Waiting(Scripted):
    def pay(self):
        Path("asked").touch()
        while not Path("answer").exists():
            time.sleep(0.01)
        return super().pay()

register("waiting", "waits for its reply", Waiting, add_arguments)
"""


def at_a_terminal(arguments, on_hangup=signal.SIG_DFL):
    def take_terminal():
        signal.signal(signal.SIGHUP, on_hangup)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(arguments, **streams, start_new_session=True, preexec_fn=take_terminal)
    os.close(theirs)
    return process, ours


def commands():
    return [[step.command for step in log.steps] for log in episodes("logs").values()]


@pytest.mark.slow
@pytest.mark.parametrize(("on_hangup", "replies"), [(signal.SIG_DFL, 1), (signal.SIG_IGN, 4)])
def test_a_dropped_connection_keeps_the_reply_in_flight(scripted, paid, on_hangup, replies):
    Path("waiting.py").write_text(WAITING)
    arguments = command("run", "--agent", "waiting.py", "waiting", "--envs", "ladder", "--nb-steps", 4)
    process, terminal = at_a_terminal(arguments, on_hangup)
    wait_until(Path("asked").exists)
    os.close(terminal)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(signal.SIGHUP)  # the shell passes on one more
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.3)
    Path("answer").touch()
    code = process.wait()
    assert len(episodes("logs")["ToyLadder.r0"].calls) == len(paid()) == replies
    assert code == 130 or on_hangup == signal.SIG_IGN


SAID = [
    ("utf-8-sig", "say café"),
    ("utf-16", "say café, 上"),
    ("cp1252", "order a café crème, s’il vous plaît"),  # noqa: RUF001
    ("cp1250", "say Łukasz Żółć, Jiří Dvořák, Małgorzata Wiśniewska"),
    ("cp1251", "скажи привет Ивану Петрову"),
    ("gbk", "王小明, 李华, 张伟, 陈静"),
]


@pytest.mark.parametrize(("encoding", "said"), SAID)
@needs_our_agents
def test_piped_commands_are_read_as_windows_saved_them(cli, monkeypatch, encoding, said):
    Path("commands.txt").write_bytes(f"up\r\n{said}\r\n\r\ndown".encode(encoding))
    with open("commands.txt") as file:
        monkeypatch.setattr("sys.stdin", file)
        cli("play", "ladder")
    assert commands() == [["up", said, "", "down"]]


@needs_our_agents
def test_piped_commands_go_on_into_the_next_game(cli, monkeypatch):
    Path("commands.txt").write_text("a\nb\nc\nd\n", "utf-16")
    with open("commands.txt") as file:
        monkeypatch.setattr("sys.stdin", file)
        cli("run", "human", "--envs", "ToyLadder", "ToyLift", "--nb-steps", 2)
    assert commands() == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize("pipe", [True, False])
@needs_our_agents
def test_each_command_is_played_before_the_next_is_given(cli, pipe):
    if pipe:
        process = subprocess.Popen(
            command("play", "ladder"), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        )
        keyboard, lines = process.stdin.fileno(), ["\ufeffup\r\n".encode("utf-16-le"), *[b"u\0p\0\n\0"] * 2]
    else:
        (process, keyboard), lines = at_a_terminal(command("play", "ladder")), [b"up\n"] * 3
    with process:
        for count, line in enumerate(lines, 1):
            os.write(keyboard, line)
            wait_until(lambda: any(Path().glob("logs/*/*/*.jsonl")) and commands() == [["up"] * count], 30)  # noqa: B023
    assert process.returncode == 0


@pytest.mark.parametrize(("encoding", "said"), SAID)
@needs_our_agents
def test_a_system_prompt_is_the_same_run_however_it_was_saved(cli, encoding, said):
    with ModelServer() as server:
        for each in ("utf-8", encoding):
            Path("prompt.txt").write_text(
                f"Play.\n{said}\n", each, newline="\n" if each == "utf-8" else "\r\n"
            )
            model = "--llm", "loopback", "--api-base", server.url, "--system-prompt", "prompt.txt"
            cli("run", "zero-shot", *model, "--envs", "ladder", "--nb-steps", 1)
    ((_, messages, _),) = episodes("logs")["ToyLadder.r0"].requests()
    assert (messages[0].content, server.count) == (f"Play.\n{said}", 1)
