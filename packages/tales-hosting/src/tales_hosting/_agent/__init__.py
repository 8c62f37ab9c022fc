"""Finding, building and calling an agent, and recording what it does."""
