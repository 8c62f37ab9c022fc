"""Starts and stops Java, for the TALES adapters whose engines run on the JVM."""
