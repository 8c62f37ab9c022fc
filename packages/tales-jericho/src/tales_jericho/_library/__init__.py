"""The library of lesser-known stories, which is the framework `stories`."""
