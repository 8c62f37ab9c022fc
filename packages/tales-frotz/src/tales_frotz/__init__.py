"""Plays Z-machine story files safely on Jericho's build of Frotz."""

from tales_frotz._blorb import read_story
from tales_frotz._chains import opening_replies
from tales_frotz._layout import Layout, word_at
from tales_frotz._refusals import is_refusal
from tales_frotz._score import read_score
from tales_frotz._special import special_commands
from tales_frotz.game import FrotzGame
from tales_frotz.machine import Image, Machine, Outcome, is_story

__all__ = [
    "FrotzGame",
    "Image",
    "Layout",
    "Machine",
    "Outcome",
    "is_refusal",
    "is_story",
    "opening_replies",
    "read_score",
    "read_story",
    "special_commands",
    "word_at",
]
