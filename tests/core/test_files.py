import pytest

from tales.files import replacing


def test_a_file_is_replaced_only_by_a_whole_one(tmp_path):
    (path := tmp_path / "scores.csv").write_text("old")

    def write(text, error=None):
        with replacing(path) as draft:
            draft.write_text(text)
            assert path.read_text() == "old"
            if error:
                raise error

    with pytest.raises(KeyboardInterrupt):
        write("ha", KeyboardInterrupt)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scores.csv", "old")]
    write("new")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scores.csv", "new")]
