"""What the page may ask of the server."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Pace = Annotated[float, Field(ge=0, le=60)]
"""The seconds between an agent's steps."""


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Watch(Request):
    agent: str
    steps: int
    assists: set[Literal["admissible-commands", "inspect"]] = set()
    pace: Pace = 0
    model: bool = True
    """Whether it gets the server's model, if it can also play with none."""


class NewGame(Request):
    game: str | None = Field(None, max_length=200)
    """`None` leaves the choice to the server."""
    seed: str = ""
    """As it was typed, since JavaScript would round a long number."""
    like: str | None = None
    """The address of a game whose name and seed to take. The page of a disguised game knows no name."""
    watch: Watch | None = None


class Command(Request):
    step: int = Field(ge=1)
    command: Annotated[str, StringConstraints(strip_whitespace=True)]


class Control(Request):
    playing: bool | None = None
    pace: Pace | None = None
