import pytest

from tales.errors import UsageError
from tales_agents.llm_agents import ZeroShotAgent


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf\n"])
def test_an_empty_system_prompt_is_refused(content, tmp_path):
    (tmp_path / "prompt.txt").write_bytes(content)
    with pytest.raises(UsageError, match=r"prompt\.txt is empty"):
        ZeroShotAgent(system_prompt=tmp_path / "prompt.txt")
