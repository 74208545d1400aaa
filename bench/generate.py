"""Requests to a 300M Llama under transformers' generate(): a prompt of 512 tokens, and 40 new ones.

usage: generate.py REQUESTS
Prints the median time of a decoding step.
"""
import statistics
import sys
import time
from typing import Any

import torch
from torch_step import wait_for_turn
from transformers import LlamaConfig, LlamaForCausalLM

TOKENS = 40


def main() -> None:
    config = LlamaConfig(vocab_size=32000, hidden_size=1024, intermediate_size=2816, num_hidden_layers=18, num_attention_heads=16)
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).bfloat16().eval()
    prompt = torch.randint(32000, (1, 512), device="cuda")

    def request() -> list[float]:
        times = []

        def note_token(_tokens: Any, scores: Any) -> Any:
            times.append(time.perf_counter())
            return scores

        model.generate(prompt, min_new_tokens=TOKENS, max_new_tokens=TOKENS, do_sample=False, pad_token_id=0,
                       logits_processor=[note_token])
        return [after - before for before, after in zip(times, times[1:])]

    request()
    steps = []
    for _ in range(int(sys.argv[1])):
        wait_for_turn(b"r")
        steps += request()
    wait_for_turn(b"e")
    print(f"{statistics.median(steps) * 1e6:.0f} us/step")


if __name__ == "__main__":
    main()
