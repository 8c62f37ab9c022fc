"""Scores, intervals and diagnoses, as tables, JSON and a web page. See `docs/reports.md`."""
