"""The `tales` command: run, resume, verify and report on the TALES benchmark."""
