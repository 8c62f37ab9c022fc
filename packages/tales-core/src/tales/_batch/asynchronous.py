"""An episode for a coroutine to play."""

import asyncio
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any, Self, TypeVar

from tales._game.hosts import EnginePool
from tales._game.steps import Step, Summary
from tales.episode import Episode
from tales.errors import GameOver

T = TypeVar("T")

_engines: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, EnginePool] = weakref.WeakKeyDictionary()


class AsyncEpisode:
    """An `Episode` that never blocks the event loop. `tales.batch.store_rollouts` stores it.

    The episodes of one loop share a few engine processes, which end when the loop is gone.

    Example:
        async def roll_out(seed):
            async with tales.AsyncEpisode("TWXCoinCollector", seed=seed, nb_steps=5) as episode:
                while not episode.over:
                    await episode.step("look around")
            return episode

    Args:
        game: The game's name, an alias, or the path of its file.
        **settings: Those of `Episode`, whose errors are raised when the `async with` block begins.
    """

    def __init__(self, game: str | PathLike[str], **settings: Any) -> None:
        self._game, self._settings = game, settings
        self._opened: Episode | None = None
        self._thread: ThreadPoolExecutor | None = None

    @property
    def observation(self) -> str:
        """What the player sees now."""
        return self._episode.observation

    @property
    def info(self) -> dict[str, Any]:
        """The same dictionary as an env's `info`, with this episode's assists."""
        return self._episode.info

    @property
    def over(self) -> bool:
        """Whether the steps are used up, or the game has ended and does not start again."""
        return self._episode.over

    @property
    def summary(self) -> Summary:
        """The number of steps and the score so far."""
        return self._episode.summary

    async def step(self, command: str) -> Step:
        """Play one command, with the result and the errors of `Episode.step`."""
        return await self.call(Episode.step, command)

    async def call(self, function: Callable[..., T], *args: object) -> T:
        """Call any method of `Episode`, as in `await episode.call(tales.Episode.plan)`.

        Args:
            function: It gets the episode and then `args`. Calls run one at a time, in order.
            *args: Its other arguments.

        Returns:
            What it returns.

        Raises:
            GameOver: This is outside the `async with` block.
        """
        return await self._run(lambda: function(self._episode, *args))

    async def __aenter__(self) -> Self:
        if self._thread or self._opened:
            raise GameOver("This episode has been started before. Make a new one.")
        if (loop := asyncio.get_running_loop()) not in _engines:
            for earlier, pool in list(_engines.items()):  # a trainer may run a loop for each update
                if earlier.is_closed():
                    pool.close()
            _engines[loop] = EnginePool()
            weakref.finalize(loop, _engines[loop].close)
        # A thread of its own, as an engine that hangs must not hold up the loop's few.
        self._thread, engines = ThreadPoolExecutor(1, "tales-episode"), _engines[loop]
        try:
            await self._run(lambda: self._open(engines))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        if thread := self._thread:
            self._thread, closed = None, thread.submit(self._close)
            thread.shutdown(wait=False)
            await asyncio.shield(asyncio.wrap_future(closed))

    @property
    def _episode(self) -> Episode:
        if self._opened is None:
            raise GameOver("The episode has not been started. Use it in an `async with` block.")
        return self._opened

    async def _run(self, work: Callable[[], T]) -> T:
        def and_look() -> T:
            result = work()
            _ = self._episode.info, self._episode.opening  # so that the properties never ask the engine
            return result

        if self._thread is None:
            raise GameOver("The episode is not open. Play it inside its `async with` block.")
        return await asyncio.wrap_future(self._thread.submit(and_look))

    def _open(self, engines: EnginePool) -> None:
        self._opened = Episode(self._game, **{"engines": engines, **self._settings})

    def _close(self) -> None:
        if self._opened:
            self._opened.close()
