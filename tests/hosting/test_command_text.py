import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tales_hosting.text import read_lines, write_sheet


@given(st.text('=+-@;"\t \na1('), st.sampled_from(",;"))
def test_no_cell_of_a_sheet_is_a_formula(text, separator):
    write_sheet(file := io.StringIO(), [["name", text, -1]])
    cells = [cell for row in csv.reader(io.StringIO(file.getvalue()), delimiter=separator) for cell in row]
    assert not any(re.match(r"[ \t]*([=@]|[+-][^;\n]*\()", cell) for cell in cells)
    assert not re.match(r"\s*[=+@-]", next(csv.reader(io.StringIO(file.getvalue())))[1])


@pytest.mark.parametrize(
    "start", ["", "look\n" * 2000, *("x" * pad + "é王\n" * 2000 for pad in range(6))], ids=len
)
def test_a_long_pipe_of_utf_8_is_read_whatever_its_first_block_holds(start):
    text = f"{start}say é王\n"
    assert list(read_lines(io.BufferedReader(io.BytesIO(text.encode())), "f")) == text.splitlines()
