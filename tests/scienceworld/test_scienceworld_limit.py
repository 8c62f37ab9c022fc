"""The engine option `max_moves`, which ETO's suite sets."""

import pytest

from support.needs import need_games
from tales._game.session import Session


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "ends"), [(21, True), (22, False), (0, False)])
def test_an_episode_ends_once_it_has_passed_its_moves(limit, ends):
    need_games("scienceworld")
    with Session("ScienceWorldBoil", options={"max_moves": limit}) as session:
        session.reset()
        first, second = session.play("wait"), session.play("wait")
    assert (first.done, second.moves, second.lost, second.score) == (False, 22, ends, first.score)
