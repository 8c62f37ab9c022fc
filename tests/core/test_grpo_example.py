"""The part of the TRL example that needs no torch: its tokens, masks and scores."""

import runpy
from types import SimpleNamespace

import pytest

import tales
from support.needs import ROOT


class Letters:
    """A tokenizer with a token for each character, in which `$` ends a turn."""

    eos_token, eos_token_id = "$", ord("$")

    def apply_chat_template(self, chat, **_):
        return "".join(f"<{turn['role']}>{turn['content']}$\n" for turn in chat) + "<assistant>"

    def encode(self, text, **_):
        return list(map(ord, text))

    def decode(self, ids, skip_special_tokens=False):
        return "".join(chr(each) for each in ids if not (skip_special_tokens and each == self.eos_token_id))


def test_only_the_models_own_tokens_are_trained(toy):
    tokenizer, read = Letters(), []
    replies = iter([["up$$$", "jump$", "down"], ["up", "wait$"], ["up$", "wait$"]])

    def generate(sequences):
        read.append(list(map(tokenizer.decode, sequences)))
        return list(map(tokenizer.encode, next(replies)))

    roll_out = runpy.run_path(str(ROOT / "examples" / "grpo_trl.py"))["roll_out"]
    with tales.Batch("ladder", 3, split="train", max_steps=3, admissible_commands=True, processes=0) as batch:
        result = roll_out(batch, [1, 1, 2], tokenizer, generate)

    assert result["score"] == [1, 0, 0]
    prompts, completions = (
        list(map(tokenizer.decode, result[key])) for key in ("prompt_ids", "completion_ids")
    )
    assert prompts == read[0]
    assert ["train-1" in prompt for prompt in prompts] == [True, True, False]
    turn = "$\n<user>Move {0}: rung {0}.\n\nAdmissible commands:\ndown\nup\n> $\n<assistant>"
    assert completions[0] == f"up{turn.format(1)}up{turn.format(2)}up$"
    assert prompts[0] + completions[0] == read[-1][0] + "up$"
    trained = [
        "".join(letter * bit for letter, bit in zip(text, mask, strict=True))
        for text, mask in zip(completions, result["env_mask"], strict=True)
    ]
    assert trained == ["up$upup$", "jump$", "downwait$wait$"]


@pytest.mark.parametrize("declared", [ord("$"), [ord("#"), ord("$")]])
def test_a_reply_ends_at_any_end_token_of_the_model(toy, declared):
    tokenizer = Letters()
    tokenizer.eos_token, tokenizer.eos_token_id = "#", ord("#")  # as Gemma's, it is not what ends a turn
    example = runpy.run_path(str(ROOT / "examples" / "grpo_trl.py"))
    ends = example["end_tokens"](tokenizer, SimpleNamespace(eos_token_id=declared))
    with tales.Batch("ladder", 1, admissible_commands=True, max_steps=3, processes=0) as batch:
        result = example["roll_out"](batch, [0], tokenizer, lambda _: [tokenizer.encode("up$___")], ends)
    (text,), (mask,) = map(tokenizer.decode, result["completion_ids"]), result["env_mask"]
    assert "".join(letter * bit for letter, bit in zip(text, mask, strict=True)) == "up$" * 3
    assert "$$" not in text and "_" not in text and result["score"] == [1]
