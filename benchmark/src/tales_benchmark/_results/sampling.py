"""What a run asked of its model. `-o`, `--extra-body` and `--leave-out` overrule the agent's own flags."""

from pydantic import JsonValue

from tales.store import RunSettings

FLAGS = {
    "temperature": ("act_temp", "cot_temp"),
    "seed": ("seed",),
    "reasoning_effort": ("reasoning_effort",),
}
"""The agents' parameters that each option of a request stands for."""


def overrides(settings: RunSettings) -> dict[str, JsonValue]:
    """The options that the user set. One that was left out is `None`."""
    found: dict[str, JsonValue] = {}
    for given in map(settings.params.get, ("leave_out", "option", "extra_body")):
        if isinstance(given, dict | list):
            found |= given if isinstance(given, dict) else dict.fromkeys(map(str, given))
    return found


def as_sent(settings: RunSettings) -> dict[str, JsonValue]:
    """The run's parameters, with the values that the model was sent."""
    given = overrides(settings)
    return settings.params | {flag: given[name] for name in given for flag in FLAGS.get(name, ())}
