"""Warns as soon as a run's first replies turn out to be of no use, before the rest are paid for."""

import logging
from collections import Counter

from tales.store import Call, Header, Record, Step
from tales_benchmark._observer import Observer
from tales_benchmark._results.diagnosis import Fault, advice, fault_of

log = logging.getLogger("tales")

_EARLY_STEPS = 100
_SHOWN_CHARACTERS = 400


class EarlyReplies(Observer):
    def __init__(self) -> None:
        self._replies: dict[str, str] = {}
        self._faults: Counter[Fault | None] = Counter()
        self._warned = False

    def on_record(self, header: Header, record: Record) -> None:
        faults = self._faults
        if self._warned or faults.total() >= _EARLY_STEPS:
            return
        if isinstance(record, Call):
            self._replies[header.key] = record.reply.text
        elif isinstance(record, Step):
            reply = self._replies.pop(header.key, None)
            if reply is None or record.skipped == "thought":
                return
            faults[fault := fault_of(record, header.framework, by_model=True)] += 1
            warning = advice(faults["no-command"], faults["rejected"], faults.total())
            if warning and fault in ("no-command", "rejected"):
                self._warned = True
                if len(reply) > _SHOWN_CHARACTERS:  # the command is likely to be at one end
                    reply = f"{reply[: _SHOWN_CHARACTERS // 2]} … {reply[-_SHOWN_CHARACTERS // 2 :]}"
                log.warning("%s One reply was: %r", warning, reply)
