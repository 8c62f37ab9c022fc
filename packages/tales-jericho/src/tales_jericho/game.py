"""One Jericho game in play."""

import hashlib
from pathlib import Path

from jericho.defines import BINDINGS_DICT

from tales.adapter import Protocol
from tales_frotz import FrotzGame


class JerichoGame(FrotzGame):
    def __init__(self, story: Path, protocol: Protocol) -> None:
        self._facts = BINDINGS_DICT[hashlib.md5(story.read_bytes()).hexdigest()]
        super().__init__(story, protocol, default_seed=self._facts["seed"])

    def walkthrough(self) -> list[str]:
        return str(self._facts["walkthrough"]).split("/")
