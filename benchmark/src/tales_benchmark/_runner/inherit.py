"""Copy a parent's steps into a new episode, as this machine's engine answers them."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from tales.store import Choice, EpisodeLog, Note, Record, RunSettings
from tales_benchmark._interop.tale_suite.tolerance import tolerated
from tales_hosting import CallEncoder, EnginePool, open_episode, replay

DIFFERS = "differs-from-parent"


def inherit(parent: EpisodeLog, settings: RunSettings, source: str, engines: EnginePool) -> list[Record]:
    """The records that the new episode starts with: up to its step limit or a win, with no model call."""
    with open_episode(parent, settings, engines, source) as episode:
        differences = replay(parent, episode, tolerate=partial(tolerated, parent, settings))
        found = [difference for difference in differences if difference.step <= len(episode.steps)]
        played = replace(parent, records=[episode.opening, *episode.steps])
        # The replies for one more step may be paid for, though not yet played.
        last = len(episode.steps) + (not episode.over)

        by_step: dict[int, list[Record]] = defaultdict(list)
        encoder = CallEncoder()
        for call, messages, options in parent.requests():
            if call.step <= last:
                seen = played.observation(call.step)
                by_step[call.step].append(
                    encoder.encode(call.step, seen, messages, options, call.reply, call.seconds)
                )
        for record in (*(each for each in parent.records if isinstance(each, Note | Choice)), *episode.steps):
            by_step[max(record.step, 1)].append(record)
        records = [episode.opening, *(record for step in range(1, last + 1) for record in by_step[step])]
        if found:
            message = f"{episode.game} differs from its parent in {len(found)} steps, first {found[0]}."
            records.append(Note(step=found[0].step, kind=DIFFERS, message=message))
        # An attempt is not finished until the agent's `episode_over` has been called.
        return [*records, episode.finish()] if episode.over and not settings.learning else records
