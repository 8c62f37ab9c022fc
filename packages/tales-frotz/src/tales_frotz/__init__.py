"""Drives the Frotz interpreter safely, for the TALES adapters that play Z-machine games."""
