"""Train a language model on a game with TRL's `GRPOTrainer`.

It needs `trl`, `torch` and the game's adapter. See docs/training.md.
"""

import argparse
import os
from dataclasses import dataclass, field

import tales
from tales.rollout import History, parse_command

REPLY = "<the model's reply>"
# Without examples a tiny model only chats. Then no episode scores, and GRPO has nothing to compare.
EXAMPLES = {
    "The guard says, 'open door'.\n\nAdmissible commands:\ngo north\nopen door\ndrop key": "open door",
    "The cook says, 'ring bell'.\n\nAdmissible commands:\nring bell\nwash pot\nread note": "ring bell",
}


@dataclass
class Rollout:
    """An episode as one sequence of tokens, so that the model is trained on just what it read and wrote."""

    tokenizer: object
    ends: set
    """The tokens that end a reply."""
    ids: list = field(default_factory=list)
    written: list = field(default_factory=list)
    """For each token, 1 if the model wrote it. Only those are trained."""
    score: float = 0
    """The best so far, from 0 to 1."""

    def read(self, text, commands):
        history = History()
        for example in EXAMPLES.items():
            history.add(*example)
        messages = history.messages(text, admissible_commands=commands)
        chat = [{"role": message.role, "content": message.content} for message in messages]
        if self.ids:  # render a later turn, and keep only what follows the reply
            chat += [{"role": "assistant", "content": REPLY}, chat[-1]]
        text = self.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        if self.ids:
            text = text.rpartition(REPLY)[2]
            if self.ids[-1] in self.ends:  # the template ends the reply too
                text = text.removeprefix(self.tokenizer.decode(self.ids[-1:]))
        self._add(self.tokenizer.encode(text, add_special_tokens=False), written=0)

    def write(self, ids):
        """Add a reply without the padding after its end, and return its command."""
        end = next((place for place, token in enumerate(ids) if token in self.ends), len(ids))
        self._add(ids[: end + 1], written=1)
        return parse_command(self.tokenizer.decode(ids[:end], skip_special_tokens=True))

    def _add(self, ids, written):
        self.ids += ids
        self.written += [written] * len(ids)


def end_tokens(tokenizer, generation_config=None):
    """A model may declare more than its tokenizer's one: Gemma ends a reply with `<end_of_turn>`."""
    declared = getattr(generation_config, "eos_token_id", None)
    return {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])} - {None}


def roll_out(batch, seeds, tokenizer, generate, ends=None):
    """Play one episode for each seed, and return them as TRL's `rollout_func` does.

    `generate` takes lists of tokens, and returns the tokens that follow each. `ends` is from `end_tokens`.
    """
    texts, infos = batch.reset(options={"instances": seeds})
    rollouts = [Rollout(tokenizer, ends or end_tokens(tokenizer)) for _ in seeds]
    live = dict(enumerate(rollouts))
    while live:
        for i, rollout in live.items():
            rollout.read(texts[i], infos["admissible_commands"][i])
        replies = generate([rollout.ids for rollout in live.values()])
        commands = {i: live[i].write(reply) for i, reply in zip(live, replies, strict=True)}
        texts, _, terminated, truncated, infos = batch.step([commands.get(i) for i in range(len(seeds))])
        for i, rollout in live.items():
            rollout.score = max(rollout.score, float(infos["score"][i] / infos["max_score"][i]))
        live = {i: rollout for i, rollout in live.items() if not (terminated[i] or truncated[i])}
    split = [(rollout, rollout.written.index(1)) for rollout in rollouts]
    return {
        "prompt_ids": [rollout.ids[:start] for rollout, start in split],
        "completion_ids": [rollout.ids[start:] for rollout, start in split],
        "env_mask": [rollout.written[start:] for rollout, start in split],
        "logprobs": None,  # the trainer works them out
        "score": [rollout.score for rollout in rollouts],
    }


def game_score(score, **_):
    """The reward. TRL passes on each extra field of a rollout as a keyword."""
    print("scores:", *(f"{each:.2f}" for each in score), flush=True)
    return score


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--game", default="TWXSimonSays10", help="one that has a train split")
    parser.add_argument("--updates", type=int, default=100)
    parser.add_argument("--groups", type=int, default=2, help="instances in each update")
    parser.add_argument("--group-size", type=int, default=8, help="episodes of each instance")
    parser.add_argument("--nb-steps", type=int, default=10, help="steps in each episode")
    parser.add_argument("--reply-tokens", type=int, default=12)
    parser.add_argument("--output-dir", default="grpo-output", help="where the trained model is saved")
    args = parser.parse_args(argv)

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import torch
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    def rollout_func(prompts, trainer):
        model, tokenizer = trainer.model, trainer.processing_class
        ends = end_tokens(tokenizer, model.generation_config)

        def generate(sequences):
            inputs = tokenizer.pad({"input_ids": sequences}, padding_side="left", return_tensors="pt")
            # Plain sampling, whatever the model's own defaults are, since the loss assumes it.
            sampling = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "repetition_penalty": 1.0}
            outputs = model.generate(
                **inputs.to(model.device),
                max_new_tokens=args.reply_tokens,
                do_sample=True,
                use_cache=True,
                eos_token_id=sorted(ends),
                **sampling,
            )
            return outputs[:, inputs["input_ids"].shape[1] :].tolist()

        # A prompt is only an instance's seed. The trainer has already repeated it for its group.
        return roll_out(batch, [int(prompt) for prompt in prompts], tokenizer, generate, ends)

    size, gpu = args.groups * args.group_size, torch.cuda.is_available()
    with tales.Batch(
        args.game, size, split="train", max_steps=args.nb_steps, admissible_commands=True
    ) as batch:
        config = GRPOConfig(
            args.output_dir,
            max_steps=args.updates,
            num_generations=args.group_size,
            per_device_train_batch_size=args.group_size,
            gradient_accumulation_steps=args.groups,
            learning_rate=1e-5,
            use_cpu=not gpu,
            bf16=gpu,
            gradient_checkpointing=False,  # it would turn off the cache that `generate` uses
            logging_steps=1,
            save_strategy="no",
            report_to="none",
        )
        seeds = Dataset.from_dict({"prompt": [str(seed) for seed in range(args.updates * args.groups)]})
        trainer = GRPOTrainer(args.model, game_score, config, train_dataset=seeds, rollout_func=rollout_func)
        trainer.train()
        trainer.save_model()


if __name__ == "__main__":
    main()
