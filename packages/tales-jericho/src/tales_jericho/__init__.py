"""The Jericho games for TALES. Importing this package imports no engine."""

from tales_jericho.stories import STORIES, fetch_story

__all__ = ["STORIES", "fetch_story"]
