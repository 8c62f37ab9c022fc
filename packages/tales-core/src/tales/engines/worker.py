"""An engine process: it answers pickled requests from its parent, one at a time."""

import itertools
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from typing import NoReturn

from tales.adapter import Game
from tales.engines.hosts import LocalHost
from tales.errors import TalesError


def serve(parent: int) -> NoReturn:
    folder = os.getcwd()
    threading.Thread(target=_follow, args=(parent, folder), daemon=True).start()
    # Engines print, and some read their input: keep both off the pipes.
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    host, keys = LocalHost(), itertools.count()
    games: dict[int, Game] = {}
    try:
        while True:
            key, name, args = pickle.load(requests)
            try:
                if key is None:
                    result = next(keys)
                    games[result] = host.open(*args)
                else:
                    result = host.call(games.pop(key) if name == "close" else games[key], name, *args)
                answer = pickle.dumps((True, result))
            except TalesError as error:
                answer = pickle.dumps((False, error))
            answers.write(answer)
            answers.flush()
    except (EOFError, BrokenPipeError):
        _vanish(folder)


def _follow(parent: int, folder: str) -> None:
    """A parent that is killed can't clean up, and a hung engine would never see the pipe close."""
    while os.getppid() == parent or sys.platform == "win32":
        time.sleep(0.5)
    _vanish(folder)


def _vanish(folder: str) -> NoReturn:
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
