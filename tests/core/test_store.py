import codecs
import json
import shutil

import pytest

from support.needs import ROOT
from tales._run.lines import first_edited
from tales.errors import StoreError
from tales.store import (
    Header,
    Manifest,
    Opening,
    RunSettings,
    RunWriter,
    Step,
    find_runs,
    read_episode,
)

SETTINGS = RunSettings(agent="tester")
MANIFEST = Manifest(id=SETTINGS.id, settings=SETTINGS)
HEADER = Header(run=SETTINGS.id, game="Toy", framework="toy")
STEPS = [Step(step=n, command="up", text="é\u2028\r\n", score=n, moves=n) for n in (1, 2, 3)]


@pytest.fixture
def path(tmp_path):
    with RunWriter(tmp_path, MANIFEST) as writer:
        file = writer.episode(HEADER)
        file.append(Opening(text="Hello", score=0, max_score=3, moves=0), *STEPS[:2])
    return file.path


def test_any_torn_tail_is_dropped_and_appending_goes_on(path, tmp_path):
    whole = path.read_bytes()
    for length in range(whole.rfind(b"\n", 0, -1) + 1, len(whole) + 1):
        path.write_bytes(whole[:length])
        with RunWriter(tmp_path, MANIFEST) as writer:
            file = writer.episode(HEADER)
            assert file.past.steps == STEPS[: 2 if length >= len(whole) - 1 else 1]
            file.append(*STEPS[len(file.past.steps) :])
        assert (read_episode(path).steps, first_edited(path.read_bytes())) == (STEPS, None)


def test_files_that_went_through_windows_read_and_grow_the_same(path, tmp_path):
    for file in (path, path.parents[1] / "run.json"):
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    with RunWriter(tmp_path, MANIFEST) as writer:
        writer.episode(HEADER).append(STEPS[2])
    assert [log.steps for log in find_runs([tmp_path])[0].episodes()] == [STEPS]
    assert first_edited(path.read_bytes()) is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: [*lines[:2], b"{oops", *lines[3:]], "line 3, is damaged"),
        (lambda lines: [*lines[:2], *lines[3:]], "line 3, is out of order"),
        (lambda lines: lines[1:], "line 1, is out of order"),
        (lambda lines: [lines[0].replace(b'"format":3', b'"format":4'), *lines[1:]], "version 4.*Upgrade"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_left_alone(path, tmp_path, change, cause):
    path.write_bytes(content := b"\n".join(change(path.read_bytes().split(b"\n"))))
    with RunWriter(tmp_path, MANIFEST) as writer, pytest.raises(StoreError, match=f"{path.name}.*{cause}"):
        writer.episode(HEADER)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"format": 4}', "version 4"), ('{"name": "x"}', "not a TALES run"), ("", "damaged")],
)
def test_a_manifest_that_cannot_be_read_is_named_and_left_alone(path, tmp_path, content, cause):
    (manifest := path.parents[1] / "run.json").write_text(content)
    for attempt in (lambda: find_runs([tmp_path]), lambda: RunWriter(tmp_path, MANIFEST)):
        with pytest.raises(StoreError, match=f"run.json.*{cause}"):
            attempt()
    assert manifest.read_text() == content


def test_a_foreign_folder_is_refused(tmp_path):
    (folder := tmp_path / SETTINGS.folder_name).mkdir()
    (folder / "thesis.tex").touch()
    with pytest.raises(StoreError, match="holds no TALES run"):
        find_runs([tmp_path])
    with pytest.raises(StoreError, match=r"holds files, but no run\.json"):
        RunWriter(tmp_path, MANIFEST)
    assert [file.name for file in folder.iterdir()] == ["thesis.tex"]


def test_a_second_writer_is_told(tmp_path):
    with RunWriter(tmp_path, MANIFEST), pytest.raises(StoreError, match="Another process"):
        RunWriter(tmp_path, MANIFEST)


def test_an_edit_shows_but_reformatting_does_not(path):
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert first_edited("\n".join(json.dumps(line, sort_keys=True) for line in lines).encode()) is None
    lines[3]["command"] = "climb"
    assert first_edited("\n".join(map(json.dumps, lines)).encode()) == (4, 2)


def test_a_version_1_run_opens_whole(tmp_path):
    (run,) = find_runs([shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "logs")])
    assert run.manifest.id == run.manifest.settings.id
    ladder, lift, stairs = run.episodes()
    assert [log.status for log in (ladder, lift, stairs)] == ["finished", "failed", "unfinished"]
    assert [step.skipped for step in ladder.steps] == [None, "multiline", "incident", None, None, None, None]
    assert (ladder.summary, ladder.summary.norm_score) == (ladder.end.summary, 1)
    assert (ladder.usage.total, ladder.usage.cost, ladder.notes[0].kind) == (7 * 13, 7 * 0.25, "incident")
    call, messages, options = list(ladder.requests())[4]
    assert (call.reply.thinking, options, len(messages)) == ("Hmm.", {"temperature": 0.0}, 10)
    assert messages[-1] == ("user", "Move 2: rung 1.\n\n-= Restarting =-\nLadder test-0, seed None.")
    assert (lift.end.error, stairs.records[-1].command) == ("ValueError: stuck", "up")
    assert all(first_edited(log.path.read_bytes()) is None for log in (ladder, lift, stairs))
