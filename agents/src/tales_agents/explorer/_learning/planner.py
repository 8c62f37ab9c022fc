"""After the first attempt, begins each life with a known route, and ends each attempt on the best score."""

import math
from collections import deque
from dataclasses import replace

from tales.agent import Resign
from tales_agents.explorer._knowledge.answers import final_score, shows_again
from tales_agents.explorer._learning.archive import LEAST_EXPLORING, Aim, Archive, Plan
from tales_agents.explorer._learning.routes import RouteStep
from tales_agents.explorer._learning.schedule import Schedule
from tales_agents.explorer._memory.memory import Memory
from tales_agents.explorer._memory.steps import StepRecord, View
from tales_agents.explorer._policies.routing import Decision

_RESTART_STEPS = 3  # "restart", "yes", and a key for a title page
# A life is given up after so many steps with no discovery, or so many with nothing left to try.
_PATIENCE, _MOST_WANDERING = 30, 8


class Planner:
    """It records the first attempt, and has no say in it."""

    def __init__(self, memory: Memory, *, may_restart: bool) -> None:
        self._memory, self._opening, self._may_restart = memory, memory.view, may_restart
        self._archive, self._schedule = Archive(memory.view.score), Schedule()
        self._score = memory.view.score
        self._cut_short = False
        """The attempt has ended with steps to spare."""
        self._begin_life(typed_restart=False)

    def start_attempt(self, opening: View) -> None:
        self._schedule.next_attempt(self._score, self._archive.best_score, ran_out=not self._cut_short)
        self._memory.start_attempt(opening)
        self._score, self._cut_short = opening.score, False
        self._begin_life(typed_restart=False)

    def _begin_life(self, *, typed_restart: bool) -> None:
        self._life: list[RouteStep] = []
        self._typed_restart = typed_restart
        self._opened = not typed_restart
        """The game has shown its opening, so a route can begin."""
        self._idle = self._wandering = 0
        self._missed = False
        self._plan = self._choose_plan()
        self._ahead = deque(self._plan.route)
        if attempt := self._schedule.attempt:
            thoroughly = self._plan.aim in (Aim.REPEAT, Aim.BRANCH) and attempt % 2 == 0
            self._memory.reconsider(thoroughly=thoroughly)
            # This puts off going back for old points until the branch has new ones to add them to.
            self._memory.lessons.fruitless_lives = int(self._plan.aim is Aim.BRANCH)

    def decide(self) -> Decision | None:
        """The next command of a route or a restart, or `None` to explore. It may raise `Resign`."""
        memory, schedule = self._memory, self._schedule
        if not schedule.attempt:
            return None
        if memory.restarting:
            return Decision("yes", "restart")
        if not self._opened:
            if memory.life.steps < _RESTART_STEPS:
                return Decision("", "restart")
            self._may_restart = False
            self._ahead.clear()
        on_course = self._ahead and self._plan.aim is not Aim.BRANCH and not self._missed
        last_chance = self._behind and not on_course and -1 <= self._steps_aside <= 0
        if last_chance or (self._idle >= _PATIENCE and self._steps_aside >= LEAST_EXPLORING):
            return self._restart()
        if self._ahead:
            return Decision(self._ahead[0].command, "replay")
        at_stake = schedule.endings_cost or schedule.steps_left <= len(self._archive.best)
        if self._archive.best and not self._behind and (self._content or (schedule.careful and at_stake)):
            raise self._resignation()
        return None

    def review(self, decision: Decision) -> Decision:
        """Let the policies' choice stand, unless it shows that this life has nothing more to give."""
        self._wandering += decision.reason == "wander"
        spent = decision.reason == "escape" or self._wandering >= _MOST_WANDERING
        if not (self._schedule.attempt and spent and decision.reason in ("escape", "wander")):
            return decision
        if self._steps_aside >= (-1 if self._behind else LEAST_EXPLORING):
            return self._restart(trapped=self._memory.life.confined > 0)
        if not self._behind and self._archive.best and self._schedule.limit_known:
            raise self._resignation()
        return decision

    def learn(self, command: str, view: View) -> StepRecord:
        """Give a step to the memory and to the archive, and check it against the plan."""
        memory, schedule = self._memory, self._schedule
        origin, before, known = memory.room, memory.view, memory.discoveries
        schedule.steps, self._score, self._cut_short = schedule.steps + 1, view.score, view.over
        # After a restart the view has the new game's score, so only the text can tell the last.
        score = view.score if view.restart is None else final_score(view.text) or before.score
        ended = view.over and not 0 < view.max_score <= view.score
        if ended:
            schedule.endings_are_final = True
            schedule.endings_cost |= view.score < before.score
            view = replace(self._opening, text=view.text, restart=self._opening.text)
        record = memory.learn(command, view)
        room = origin if record.fatal else memory.room
        step = RouteStep(
            command=command,
            origin=origin.id,
            room=room.id,
            room_name=room.name,
            text=view.text,
            score=score,
            gain=score - before.score,
            failed=record.failed,
            fatal=record.fatal,
            offered=frozenset(before.valid or ()),
            then_offered=frozenset(view.valid or ()),
        )
        typed_restart = record.fatal and view.restart is None
        if self._opened and not typed_restart:
            self._record(step, discovery=memory.discoveries > known and not record.fatal)
        if record.fatal and not ended:
            self._begin_life(typed_restart=typed_restart)
        self._opened = self._opened or shows_again(view.text, self._opening.text)
        return record

    @property
    def _behind(self) -> bool:
        return self._memory.view.score < self._archive.best_score

    @property
    def _content(self) -> bool:
        """Whether this attempt asks for no more than the best score."""
        return self._schedule.resting or 0 < self._opening.max_score <= self._archive.best_score

    @property
    def _steps_aside(self) -> float:
        """How many steps can be spent before it is too late to restart and play the best route."""
        if not (self._may_restart and self._memory.classic):
            return -math.inf
        return self._schedule.steps_left - _RESTART_STEPS - len(self._archive.best)

    def _restart(self, *, trapped: bool = False) -> Decision:
        self._memory.life.abandoned = not trapped
        self._ahead.clear()
        return Decision("restart", "restart")

    def _resignation(self) -> Resign:
        self._cut_short = True
        return Resign()

    def _record(self, step: RouteStep, *, discovery: bool) -> None:
        self._idle = 0 if discovery or self._ahead or step.gain > 0 else self._idle + 1
        if self._ahead:
            self._check(step, self._ahead.popleft())
        self._life.append(step)
        self._archive.add(self._life, discovery=discovery)

    def _check(self, step: RouteStep, expected: RouteStep) -> None:
        """Leave the plan where it leads elsewhere, and learn from the first points that it misses."""
        combined = self._plan.aim is Aim.COMBINE  # its steps have the scores of different lives
        missed = [expected] if step.gain <= 0 and (combined or step.score < expected.score) else []
        if not step.ends_like(expected):
            missed = [expected, *self._ahead]
            self._ahead.clear()
        if not self._missed and (first := next((each for each in missed if each.gain > 0), None)):
            self._missed = True
            if self._typed_restart and self._plan.aim is Aim.REPEAT:  # it does not put back all as it was
                self._may_restart = False
            else:
                self._archive.note_missed(self._plan, first)

    def _choose_plan(self) -> Plan:
        archive, schedule = self._archive, self._schedule
        if not schedule.attempt:
            return Plan(Aim.BRANCH, ())
        late = schedule.steps and 0 <= schedule.steps_left - len(archive.best) < LEAST_EXPLORING
        if late or self._content or (schedule.careful and schedule.endings_are_final):
            return Plan(Aim.REPEAT, archive.best)
        return archive.choose(schedule.steps_left, self._steps_aside)
