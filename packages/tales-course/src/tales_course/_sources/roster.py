"""Read a class list: a spreadsheet saved as CSV, or plain lines of URLs with or without names."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tales.errors import UsageError
from tales.text import read_text
from tales_course._sources.repositories import SPACES, looks_like_repository
from tales_course._sources.students import Student
from tales_hosting.redaction import without_login

_REPOSITORY = re.compile(
    r"url|\br[ée]po|git\b|github|space|link|lien|enlace|enllaç|dépôt|ссылка|链接", re.IGNORECASE
)
# The most exact first: a row's commit holds even if it names a branch too.
_REFS = [
    re.compile(rf"\b({words})\b", re.IGNORECASE)
    for words in (r"(git)?commit(hash|sha|id)?|sha\d*|hash|rev|r[ée]visi[oó]n", "tag|ref", "branche?|rama")
]
_NOT_A_REF = re.compile(r"\b(date|time|timestamp|at|message|count|author|student|user)\b", re.IGNORECASE)
_FULL_HASH = re.compile(r"[0-9a-f]{40}", re.IGNORECASE)
_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(student|full|student full)? ?name|student|[ée]tudiant|roster identifier",
        r"(first|given|last|family|sur) ?name|pr[ée]nom|nom( de famille)?"
        r"|nombres?|apellidos?|(cog|sobre)?nome|(vor|nach)name|(voor|achter)naam",
        r".*(name|student|e-?mail|login|\bid\b).*",
        r"team|group",
    )
]
# `#1002` is a student, and a lone `#` is the title of a column.
_COMMENT = re.compile(r"^ *#+(?: +[^\s,;|].*| *$)\n?", re.MULTILINE)
_SPACE_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
Row = list[str]


def read_roster(path: Path, say: Callable[[str], None]) -> list[Student]:
    """`say` is told what each column was taken for, and of each row that is not a student."""
    rows = _rows(path, say)
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    above, header, rows = _split_header(rows, path.parent)
    for row in above:
        say(f"Not graded, as it stands above the header: {without_login(', '.join(filter(None, row)))}")
    column = _repository_column(path, header, rows)
    titles = [title.replace("_", " ") for title in header]
    refs = [i for i in _ref_columns(header, rows) if i != column]
    others = [i for i in range(width) if i not in (column, *refs) and any(row[i] for row in rows)]
    matches = ([i for i in others if titles and name.fullmatch(titles[i])] for name in _NAMES)
    names = next(filter(None, matches), others[:1] if header else others)
    if header and names and not _NAMES[1].fullmatch(titles[names[0]]):
        names = names[:1]

    def label(columns: list[int]) -> str:
        return ", ".join(repr(header[i]) if header and header[i] else f"column {i + 1}" for i in columns)

    say(
        f"{path.name} has {'a' if header else 'no'} header. Name: {label(names) or 'from the URL'}. "
        f"Repository: {label([column])}. Commit: {label(refs) or 'no column, so the latest'}. "
        f"Only copied: {label([i for i in others if i not in names]) or 'none'}."
    )

    students: dict[str, Student] = {}
    for row in rows:
        source = row[column].strip("<>")
        if source and not looks_like_repository(source) and not source.startswith("-"):
            if _exists(path.parent, source):
                source = str((path.parent / source).resolve())
            elif _SPACE_ID.fullmatch(source) and header and "space" in header[column].lower():
                source = SPACES + source
        name = " ".join(" ".join(row[i] for i in names).split()) or _name_in(source) or "(no name)"
        columns = {header[i] or f"column {i + 1}": row[i] for i in others if header and [i] != names}
        ref = next((re.sub(r"^http.*/(commit|tree|tag)/", "", row[i]) for i in refs if row[i]), None)
        student = Student(name, source, ref, columns)
        if students.get(student.key, student) != student:  # namesakes, with the same repository or none
            student = replace(student, name=f"{name} ({', '.join(filter(None, columns.values()))})")
        if students.get(student.key) == student:
            say(f"Graded once, as the same row comes twice: {name}")
        while students.setdefault(student.key, student) != student:
            student = replace(student, name=f"{student.name}*")
    return list(students.values())


def _rows(path: Path, say: Callable[[str], None]) -> list[Row]:
    if not path.is_file():
        raise UsageError(f"There is no roster file {path}. Give a CSV file with a git URL for each student.")
    text = unicodedata.normalize("NFC", read_text(path)).rstrip("\x1a")
    text = re.sub(r"\Asep=.\n", "", re.sub("[\u200b\ufeff]", "", text).replace("\xa0", " "))
    for comment in _COMMENT.findall(text):
        say(f"Not graded, as it is a comment: {without_login(comment.strip())}")
    text = re.sub(r"(?m)^ *```.*\n?", "", _COMMENT.sub("", text))

    def split(delimiter: str) -> list[Row]:
        lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in line] for line in lines]

    def fit(rows: list[Row]) -> tuple[int, int]:
        cells = [cell for row in rows for cell in row]
        return sum(map(looks_like_repository, cells)), sum(len(row) > 1 for row in rows)

    try:
        tables = [split(delimiter) for delimiter in "\t;,|"]
    except csv.Error as error:
        raise UsageError(f"{path} can't be read as CSV ({error}). Save it again as CSV.") from None
    spaced = [line.strip().rsplit(None, 1) for line in text.splitlines()]
    tables.append([["", *row][-2:] for row in spaced])
    best = max(tables, key=lambda table: fit(table) if table is not tables[-1] else (fit(table)[0], 0))
    for cell in (cell for row in best for cell in row):
        if "\n" in cell and any(map(looks_like_repository, re.split(r"[\s,;]", cell)[:-1])):
            raise UsageError(
                f'{path} has a " that is never closed, before {cell.splitlines()[0]!r}. Remove it.'
            )
    return [row for row in best if any(cell.strip("-: ") for cell in row)]


def _split_header(rows: list[Row], folder: Path) -> tuple[list[Row], Row, list[Row]]:
    """The rows above the header, such as a title; the header, if there is one; and the rows below it."""
    places = (
        (index, column)
        for index, row in enumerate(rows)
        for column, cell in enumerate(row)
        if looks_like_repository(cell) or ("/" in cell and _exists(folder, cell))
    )
    first, column = next(places, (len(rows), None))

    def titles(row: Row) -> int:
        if column is not None and not row[column]:  # a student who handed in nothing, whatever the name
            return 0
        known = [_REPOSITORY.search, _REFS[0].match, *(name.fullmatch for name in _NAMES)]
        return sum(any(matches(cell) for matches in known) for cell in row)

    best = max(reversed(range(first)), key=lambda index: titles(rows[index]), default=None)
    if best is None or not titles(rows[best]):
        return [], [], rows
    return rows[:best], rows[best], [row for row in rows[best + 1 :] if row != rows[best]]


def _ref_columns(header: Row, rows: list[Row]) -> list[int]:
    """Those that hold a commit, a tag or a branch, known by their title or by holding whole hashes."""
    titles = [re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", title) for title in header]
    titled = [i for ref in _REFS for i, t in enumerate(titles) if ref.search(t) and not _NOT_A_REF.search(t)]
    hashes = [i for row in rows for i, cell in enumerate(row) if _FULL_HASH.fullmatch(cell)]
    return list(dict.fromkeys([*hashes, *titled]))


def _repository_column(path: Path, header: Row, rows: list[Row]) -> int:
    columns = range(len(rows[0]) if rows else 0)
    filled = [i for i in columns if any(looks_like_repository(row[i]) for row in rows)]
    titled = [i for i in columns if header and _REPOSITORY.search(header[i])]
    local = [i for i in columns if any(row[i] and _exists(path.parent, row[i]) for row in rows)]
    candidates = [i for i in filled if i in titled] or filled or titled or local[-1:]
    if not candidates:
        raise UsageError(f"{path} has no git URL. Give each student a line: a name, a comma and the URL.")
    if len(candidates) > 1:
        candidates = [i for i in candidates if header and header[i].lower() == "url"] or candidates
    if len(candidates) > 1:
        numbers = " and ".join(str(i + 1) for i in candidates)
        raise UsageError(f"{path} has URLs in columns {numbers}. Keep them in one column, titled `url`.")
    return candidates[0]


def _exists(folder: Path, cell: str) -> bool:
    try:
        return (folder / cell).is_dir()
    except OSError:  # too long for a file's name
        return False


def _name_in(url: str) -> str:
    """`owner/repository`."""
    parts = re.split(r"[/:]", re.split(r"/(?:-/)?(?:tree|blob)/", without_login(url))[0].rstrip("/"))
    return "/".join(parts[-2:]).removesuffix(".git")
