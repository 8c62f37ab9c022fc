import pytest

from tales import conformance
from tales.errors import Unavailable


def test_without_hosting_the_checks_say_how_to_install_it(monkeypatch):
    monkeypatch.setattr(conformance, "entry_points", lambda group: ())
    with pytest.raises(Unavailable, match=r"uv pip install \./packages/tales-hosting"):
        conformance.assert_conforms("any")
