"""Commands that bring a game into a state which several packages test."""

INTO_THE_PIT = [
    *("west", "west", "yes", "north", "west", "east", "down", "take bone", "up", "south", "east", "east"),
    *("east", "drop bone", "north", "north", "west", "west", "read message", "enter leaves", "yes"),
]
"""In Wishbringer: 4 points, and then a fall that costs 10."""
