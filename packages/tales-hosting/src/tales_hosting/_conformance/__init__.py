"""The checks of an adapter, and the process that they play in."""
