"""The framework `stories`."""

from pathlib import Path

from tales.adapter import Game, GameSpec, Instance, Instances, Protocol, Split
from tales_jericho._adapter import JerichoAdapter
from tales_jericho._library.catalogue import SUITE, read_catalogue

_ENTRIES = read_catalogue()


class StoriesAdapter(JerichoAdapter):
    """Each story is in the test split or in the training split, and has one instance."""

    games = tuple(
        GameSpec(name, (entry.split,), title=f"{entry.title}, by {entry.author}")
        for name, entry in _ENTRIES.items()
    )
    on_request = True
    datasets = tuple(entry.download for entry in _ENTRIES.values())
    suites = (SUITE,)
    engine_options = {}
    file_kind = ""

    def locate(self, game: str, split: Split, source: str | None) -> Instances:
        _ENTRIES[game].download.fetch()
        return Instances(count=1)

    def game_files(self, path: Path) -> dict[str, Path]:
        return {}  # a user's story is Jericho's to open

    def open(self, instance: Instance, protocol: Protocol) -> Game:
        """The paper has none of these games, so there is only one way to play them."""
        from tales_jericho._library.game import LibraryStory

        return LibraryStory(_ENTRIES[instance.game])
