"""Which engine process plays which of a batch's games, and how all of them are kept working at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from tales._game.hosts import Host, LocalHost, ProcessHost
from tales._game.play import Play
from tales._game.session import Session
from tales.settings import cores


class Processes:
    """A batch's engine processes: `count` for each framework, or else as many as pay off."""

    def __init__(self, count: int | None) -> None:
        self._count = count
        self._local = LocalHost()
        self._hosts: dict[tuple[str, int], ProcessHost] = defaultdict(ProcessHost)

    def place(self, games: Sequence[tuple[Session, int]]) -> list[Host]:
        """A host for each game and instance.

        A framework's games are lined up with equal instances together, and cut into equal shares. So an
        instance is loaded twice only where a cut falls inside its group.
        """
        hosts: list[Host] = [self._local] * len(games)
        groups: dict[tuple[str, int], list[int]] = defaultdict(list)
        for place, (session, index) in enumerate(games):
            groups[session.game, index].append(place)
        frameworks: dict[str, list[int]] = defaultdict(list)
        for places in groups.values():
            frameworks[games[places[0]][0].framework] += places
        for framework, places in frameworks.items() if self._count != 0 else ():
            filled = -(-len(places) // games[places[0]][0].adapter.games_per_process)
            count = min(self._count, len(places)) if self._count else min(cores(), filled)
            for rank, place in enumerate(places):
                hosts[place] = self._hosts[framework, rank * count // len(places)]
        return hosts

    def run(self, plays: Iterable[Play], work: Callable[[Host, list[Play]], None]) -> None:
        """Call `work` with each host and its share of the plays, all at once."""
        shares: dict[Host, list[Play]] = defaultdict(list)
        for play in plays:
            shares[play.session.host].append(play)
        if len(shares) <= 1:
            for share in shares.items():
                work(*share)
            return
        with ThreadPoolExecutor(len(shares)) as threads:
            try:
                list(threads.map(work, shares, shares.values()))
            except BaseException:  # such as Ctrl-C: don't wait for the other processes
                self.close()
                raise

    def close(self) -> None:
        """End the processes. The next `place` starts others."""
        while self._hosts:
            self._hosts.popitem()[1].close()
