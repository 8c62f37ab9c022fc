"""The engine option `disguise`. Stored runs replay through these rules and tables, so they never change."""
