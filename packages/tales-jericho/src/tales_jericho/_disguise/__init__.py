"""The engine option `disguise`. Stored runs replay through these rules and tables, so a change needs a
new `score_revision`.
"""
