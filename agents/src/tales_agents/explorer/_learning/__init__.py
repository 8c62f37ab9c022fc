"""How the explorer does better from one attempt at a game to the next."""
