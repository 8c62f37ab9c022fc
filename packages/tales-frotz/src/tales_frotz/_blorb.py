"""Takes a story out of a Blorb, the IFF file in which it is released with its cover (Blorb 2.0.4)."""

from pathlib import Path


def read_story(path: Path) -> bytes:
    """The program in a Blorb, or else the file itself. Raises `OSError`."""
    data = path.read_bytes()
    at = 12 if data[:4] + data[8:12] == b"FORMIFRS" else len(data)
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at + 4 : at + 8])
        if data[at : at + 4] in (b"ZCOD", b"GLUL"):
            return data[at + 8 : end]
        at = end + end % 2
    return data
