"""Does for any story what Jericho does for those that it knows: it reads the text, score and ending."""

import re
from pathlib import Path

from tales_frotz import Image, Layout, Machine, Outcome, opening_replies, word_at
from tales_jericho import _screen as screen

_MOST_PAGES = 100
_FEW_LETTERS = 30  # some stories pause between words, for effect
_TRIAL_INSTRUCTIONS = 1_000_000
_MENU = re.compile(r"\bN ?= ?next|\bQ ?= ?", re.IGNORECASE)
_OTHER_KEYS = ("q", "n", "y", "1", "2")
_OPENING_REPLIES = 12
_KEPT_BYTES = 8000  # of a text, in the machine's state
_ASKS_FOR_SOLUTION = re.compile(r"walk-?thr|^\W*walk thr\w+\W*$|\b(?:help|hints?)\W+solution", re.IGNORECASE)
_NO_SOLUTION = "[The story's own solution is not shown.]\n"


class Reader(Machine):
    """A machine that passes title pages, stops when the story quits, and shows no solution."""

    stops_at_quit = True

    def __init__(self, story: Path) -> None:
        super().__init__(story)
        self._text, self._returns, self._instructions = "", 0, 0
        self._openings: dict[int, tuple[Image, str]] = {}
        self.boot(0)
        self.max_score, self._score_address = self._find_score()
        """The maximum that the story states at its opening, or 0."""

    def boot(self, seed: int) -> None:
        super().boot(seed)
        if seed not in self._openings:
            self._show("".join(self._pages(at_title=True)))
            self._openings = {seed: (self.image(), self._text)}
        image, self._text = self._openings[seed]
        self.load(image)

    def run(self, line: str, *limit: int) -> Outcome:
        in_menu, self._returns, self._instructions = self.waits_for_key, 0, 0
        if not in_menu and _ASKS_FOR_SOLUTION.search(line):
            self._show(_NO_SOLUTION)
            return Outcome.OK
        before = self.image() if in_menu else None
        if before and self._answer(line, before) is None and self._answer(" ", before):
            line = " "  # any key will do where the story wants the space bar
        if (outcome := self._type(line, *limit)) is not Outcome.OK:
            return outcome
        text = self._page()
        chooses = line.lower() not in ("n", "p", "q") if in_menu else line.strip().isdigit()
        is_entry = chooses and screen.is_headed_solution(text)
        if before and is_entry:
            self.load(before)  # it may lead to further menus
            text = _NO_SOLUTION
        elif (is_entry or screen.lists_a_route(text)) and not self.has_quit:
            self._pages(at_title=False)
            text = _NO_SOLUTION
        elif len(text) <= _FEW_LETTERS:
            text = "".join(self._pages(at_title=False, until=_FEW_LETTERS))
        self._show(text)
        return outcome

    @property
    def text(self) -> str:
        kept = super().text
        return self._text if len(kept) == _KEPT_BYTES and self._text.endswith(kept) else kept

    @property
    def returns(self) -> int:
        return self._returns

    @property
    def instructions(self) -> int:
        return self._instructions

    @property
    def ended(self) -> bool:
        """Whether the story has quit, or offers a restart and takes no more commands."""
        if self.has_quit or not screen.offers_a_restart(self.text):
            return self.has_quit
        if self.waits_for_key:  # and not at a page of instructions
            return self.text.rstrip("> \n").endswith("?")
        return self.peek("look") == self.peek("inventory")

    def peek(self, line: str) -> str | None:
        kept = self._text, self._returns, self._instructions
        answer = super().peek(line)
        self._text, self._returns, self._instructions = kept
        return answer

    @property
    def score(self) -> int | None:
        """`None` during a pause, and whenever a story that keeps it in no variable does not tell it."""
        if self.waits_for_key and not self.ended:
            return None
        if at := self._score_address:
            return int.from_bytes(self.memory[at : at + 2], signed=True)
        told = (
            screen.told_score(self.text.rpartition("***")[2][-600:]) if self.ended else self._ask_for_score()
        )
        return told[0] if told and self.max_score in (0, told[1]) else None

    def _find_score(self) -> tuple[int, int]:
        """The maximum, and the address of the variable that `score` prints. Either is 0 if there is none."""
        for reply in opening_replies(_OPENING_REPLIES):
            if (told := self._ask_for_score()) or self.run(reply[:1] if self.waits_for_key else reply):
                break
        if (layout := Layout(self.story)).score_address:
            return told[1] if told else 0, layout.score_address
        if not told:
            return 0, 0
        score, maximum = told
        holders = (at for at in layout.variables if word_at(self.memory, at) == score & 0xFFFF)
        return maximum, next((at for at in holders if self._is_told(at, score + 1, score + 7)), 0)

    def _is_told(self, address: int, *scores: int) -> bool:
        before = self.image()
        for score in scores:
            self.memory[address : address + 2] = (score & 0xFFFF).to_bytes(2)
            told = self._ask_for_score()
            self.load(before)
            if not told or told[0] != score:
                return False
        return True

    def _ask_for_score(self) -> tuple[int, int] | None:
        if self.waits_for_key:
            return None
        before, kept, told = self.image(), self._text, None
        if self.run("score", _TRIAL_INSTRUCTIONS) is Outcome.OK:
            told = screen.told_score(self.text)
            if not told and "RETURN" in self.text and self.run("") is Outcome.OK:
                told = screen.told_score(self.text)
        self.load(before)
        self._text = kept
        return told

    def _pages(self, at_title: bool, until: int = _KEPT_BYTES * 2) -> list[str]:
        """What was just printed and what follows each pause, up to a page of more than `until` letters."""
        pages = [self._page()]
        while len(pages) < _MOST_PAGES and len(pages[-1]) <= until:
            if (page := self._turn_page(at_title)) is None:
                break
            if len(pages[-1]) > _FEW_LETTERS:
                if page in pages[:-1]:  # it goes round in circles
                    return [*pages, page]
                pages[-1] += "\n"
            pages.append(page)
        return pages

    def _turn_page(self, at_title: bool) -> str | None:
        """If the story only waits for a key, press it, and return what follows. A choice is the player's."""
        if not self.waits_for_key:
            asks = at_title and re.search(r"(?i)\b(press|hit) \W?(return|enter)\b.{0,30}\s*\Z", self._page())
            return self._page() if asks and self._press("") else None
        if at_title and _MENU.search(super().text):
            return None
        before = self.image()
        others = set() if at_title else {self._answer(key, before) for key in _OTHER_KEYS}
        for key in (" ", ""):
            if (answer := self._answer(key, before)) and others <= {answer, None} and self._press(key):
                return self._page()
        return None

    def _answer(self, key: str, before: Image) -> tuple[str, int] | None:
        """What a key prints and where the story then waits, or `None` if the story ignores it."""
        place = self.lib.getPC(), self.callers()
        answer = None
        if super().run(key, _TRIAL_INSTRUCTIONS) is Outcome.OK and (
            super().text.strip() or place != (self.lib.getPC(), self.callers())
        ):
            answer = super().text, self.lib.getPC()
        self.load(before)
        return answer

    def _press(self, key: str) -> bool:
        """Unless it breaks the story, or a menu is only drawn again."""
        before, page = self.image(), (super().text, self.lib.getPC())
        if self._type(key) is Outcome.OK and (super().text, self.lib.getPC()) != page:
            return True
        self.load(before)
        return False

    def _type(self, line: str, *limit: int) -> Outcome:
        outcome = super().run(line, *limit)
        self._returns += super().returns
        self._instructions += super().instructions
        return outcome

    def _page(self) -> str:
        return screen.without_prompt(super().text, not (self.waits_for_key or self.has_quit))

    def _show(self, text: str) -> None:
        self._text = text
        self.lib.set_narrative_text(text[-_KEPT_BYTES:].encode("cp1252", errors="replace"))
