import pytest
from hypothesis import given
from hypothesis import strategies as st

from tales.errors import UsageError
from tales.text import decode, did_you_mean, read_text

NAMES = {
    "cp1252": "Zoë Müller, François Lefèvre, João Gonçalves",
    "cp1250": "Łukasz Żółć, Jiří Dvořák, Małgorzata Wiśniewska",
    "cp1251": "Иван Петров, Мария Сидорова",
    "gbk": "王小明, 李华, 张伟, 陈静",
}


@pytest.mark.parametrize("encoding", NAMES)
def test_a_code_page_is_read(encoding):
    assert decode(f"name\r\n{NAMES[encoding]}\r\n".encode(encoding), "f") == f"name\n{NAMES[encoding]}\n"


def test_utf_16_with_no_mark_is_read():
    assert decode("go north\r\n".encode("utf-16-le"), "f") == "go north\n"


@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs", "Cf", "Cn"]) | st.just("\n")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_read_as_it_was_written(text, encoding):
    assert decode(text.encode(encoding), "f") == text


def test_what_is_no_text_is_refused_by_name(tmp_path):
    (tmp_path / "sheet.xlsx").write_bytes(b"PK\x03\x04" + bytes(range(256)) * 4)
    with pytest.raises(UsageError, match=r"sheet\.xlsx is not a text file"):
        read_text(tmp_path / "sheet.xlsx")
    with pytest.raises(UsageError, match=r"--roster .*absent can't be read"):
        read_text(tmp_path / "absent", "--roster ")


def test_a_hint_ignores_letter_case():
    assert (did_you_mean("ZROK1", ["Zork1", "other"]), did_you_mean("x", ["Zork1"])) == (
        "Did you mean Zork1? ",
        "",
    )
