"""What came of a run: the values that every report shows, and that the Python API returns."""

from tales_benchmark._results.episode import EpisodeResult
from tales_benchmark._results.learning import Learning
from tales_benchmark._results.reading import summarize
from tales_benchmark._results.summary import Coverage, RunResult

__all__ = ["Coverage", "EpisodeResult", "Learning", "RunResult", "summarize"]
