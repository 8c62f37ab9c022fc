"""Game files: found in the cache, downloaded on first use, or imported from a local copy."""

from tales.data.datasets import Archive, Dataset, File, find, staging

__all__ = ["Archive", "Dataset", "File", "find", "staging"]
