"""The Jericho games for TALES. Importing this package imports no engine."""

from tales_jericho.raw import admissible_commands, score
from tales_jericho.stories import STORIES, fetch_story

__all__ = ["STORIES", "admissible_commands", "fetch_story", "score"]
