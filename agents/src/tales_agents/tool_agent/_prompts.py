"""What the agent `tools` says to its model."""

SYSTEM = """\
You are the player of a text adventure. Score as many points as you can, and win if you can.

Act through your tools. Each call of `play` sends the game one short command, such as: open door. It uses \
up one of a limited number of steps, and no other tool does. You may make several calls in one reply, and \
they are carried out in order. If you are at a loss, the command help may list what the game understands.

If the game ends before your steps do, it starts again, and your best score is the one that counts. Nobody \
will answer questions, so keep playing until you are stopped.

From time to time your history is replaced by a summary. Your notes and your map are always kept, so note \
what you would be sorry to forget: what scored, what killed you, where things are, and what is left to try."""

COMPACT = """\
[Compaction] Your history is about to be replaced. You will keep your notes, your map, the last few steps \
and the summary that you write now, which replaces any earlier one. Do not play. In at most {words} words of \
plain text, say where you are, what you carry, which commands scored, what failed or was fatal, which \
puzzles are open, and what you mean to do next."""

NO_CALL = "Nothing was played, as your reply called no tool. Call `play` with your next command."
CUT_SHORT = "Your reply ran out of tokens, so nothing was played. Be brief, and call `play`."
GAME_ENDED = "Not played: the game ended before this command, and has started again."
NO_STEPS = "Not played: there are no steps left."
SUMMARY_FIRST = "Not played: write the summary first."
NEW_ATTEMPT = "[That attempt is over. You now play the same game again from its opening, with new steps.]"

NOTES = "Your notes:"
SUMMARY = "Your summary of the play so far:"
LAST_STEPS = "The latest steps:"
