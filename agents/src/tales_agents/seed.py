"""The seed that every agent starts from."""

DEFAULT_SEED = 20241001
