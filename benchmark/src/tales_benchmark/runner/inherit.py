"""Copy a parent's steps into a new episode, as this machine's engine answers them."""

from collections import defaultdict

from tales.engines import EnginePool
from tales.journal import CallEncoder
from tales.replay import compare, reopen
from tales.store import Choice, EpisodeLog, Note, Record, RunSettings


def inherit(parent: EpisodeLog, settings: RunSettings, source: str, engines: EnginePool) -> list[Record]:
    """The records that the new episode starts with: up to its step limit or a win, with no model call."""
    requests = parent.requests()
    request = next(requests, None)
    encoder = CallEncoder()
    others: dict[int, list[Record]] = defaultdict(list)
    for record in parent.records:
        if isinstance(record, Note | Choice):
            others[max(record.step, 1)].append(record)

    with reopen(parent, settings, engines, source) as episode:
        records: list[Record] = [episode.opening]
        differences = [compare(parent.opening, episode.opening, parent, settings)] if parent.opening else []
        # One round more than there are steps: the last replies may be paid for, but not yet played.
        for number, stored in enumerate([*parent.steps, None], 1):
            if episode.over:
                break
            while request and request[0].step == number:
                call, messages, options = request
                records.append(
                    encoder.encode(number, episode.observation, messages, options, call.reply, call.seconds)
                )
                request = next(requests, None)
            records += others[number]
            if stored:
                records.append(step := episode.replay(stored))
                differences.append(compare(stored, step, parent, settings))
        if found := [difference for difference in differences if difference]:
            message = f"{episode.game} differs from its parent in {len(found)} steps, first {found[0]}."
            records.append(Note(step=found[0].step, kind="differs-from-parent", message=message))
        if episode.over:
            records.append(episode.finish())
    return records
