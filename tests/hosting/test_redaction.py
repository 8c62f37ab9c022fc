import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tales_hosting.redaction import guessed_secrets, hide, recordable, scrub

SECRET_NAMES = [
    *("api_key", "apiKey", "x-api-key", "accessToken", "vertex_credentials", "aws_secret_access_key"),
    *(
        "Authorization",
        "proxy-authorization",
        "password",
        "client_secret",
        "hf_token",
        "key",
        "extra_headers",
    ),
]
nestings = st.lists(st.sampled_from([lambda x: [1, x], lambda x: (x,), lambda x: {"inner": x}]), max_size=5)


@given(st.sampled_from(SECRET_NAMES), st.sampled_from(["hunter", ["hunter"], {"id": "hunter"}]), nestings)
def test_a_secret_is_found_at_any_depth(name, value, wrappers):
    fields = {name: value, "model": "kept"}
    for wrap in wrappers:
        fields = wrap(fields)
    fields = {"extra_body": fields}
    for shown in (json.dumps(hide(fields)), json.dumps(recordable(fields)), scrub(repr(fields), fields)):
        assert "hunter" not in shown and "kept" in shown


@pytest.mark.parametrize("name", ["stop_token", "eos_token", "cache_key", "prompt_cache_key", "stopTokens"])
@pytest.mark.parametrize("value", ["A", "<|im_end|>", "experiment-2026-01", 2])
def test_a_setting_is_recorded_as_it_is(name, value):
    assert recordable(hide({name: value})) == {name: value}


def test_what_may_be_either_is_neither_shown_nor_mistaken_for_another():
    first, second = (recordable(hide({"vendor_token": value})) for value in ("swordfish", "marlin"))
    assert first != second and "swordfish" not in str(first)
    assert hide({"cache_key": "sk-abcdefgh12345678"}) == {"cache_key": "[hidden]"}


def test_only_a_guess_is_called_one():
    flags = {
        "api_key": "abc",
        "anthropic_key": "sk-abcdefgh12345678",
        "token": None,
        "session_key": "experiment-2026-01",
        "option": hide({"api_key": "abc", "run_token": "experiment-2026-01"}),
    }
    assert list(dict(guessed_secrets(flags))) == ["session_key", "run_token"]
