"""GPT-2's decoding in PyTorch, with the line protocol of benches/support/process.rs.

The argument is f16 for a GPU, or f32 for the CPU. The work `eager` calls each operation as it comes, and
`graph` replays one CUDA graph for each token. With `-logit` after it, the answer is not a time but the greatest
logit after the tokens 0, 1, 2 and so on.
"""

import functools
import math
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 50257, 1024, 768, 12, 12
DEVICE, DTYPE = ("cuda", torch.float16) if sys.argv[1] == "f16" else ("cpu", torch.float32)


def tensor(name: str, *shape: int) -> torch.Tensor:
    """This matches benches/numbers/gpt2.rs."""
    first = sum(name.encode()) + 1
    mixed = np.arange(first, first + math.prod(shape), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = ((mixed >> np.uint64(56)).astype(np.float32) - 128) / 2048 + ("ln_" in name and name.endswith("weight"))
    return torch.from_numpy(numbers).reshape(shape).to(DEVICE, DTYPE)


def norm(name: str) -> functools.partial:
    gain, bias = tensor(f"{name}.weight", WIDTH), tensor(f"{name}.bias", WIDTH)
    return functools.partial(F.layer_norm, normalized_shape=[WIDTH], weight=gain, bias=bias)


def linear(name: str, inputs: int, outputs: int) -> functools.partial:
    weight = tensor(f"{name}.weight", inputs, outputs).T.contiguous()
    return functools.partial(F.linear, weight=weight, bias=tensor(f"{name}.bias", outputs))


TOKENS, POSITIONS, LAST_NORM = tensor("wte.weight", VOCABULARY, WIDTH), tensor("wpe.weight", CONTEXT, WIDTH), norm("ln_f")
BLOCKS = [
    (
        norm(f"h.{k}.ln_1"),
        linear(f"h.{k}.attn.c_attn", WIDTH, 3 * WIDTH),
        linear(f"h.{k}.attn.c_proj", WIDTH, WIDTH),
        norm(f"h.{k}.ln_2"),
        linear(f"h.{k}.mlp.c_fc", WIDTH, 4 * WIDTH),
        linear(f"h.{k}.mlp.c_proj", 4 * WIDTH, WIDTH),
        torch.zeros(2, 1, HEADS, CONTEXT, WIDTH // HEADS, device=DEVICE, dtype=DTYPE),
    )
    for k in range(LAYERS)
]
TOKEN = torch.zeros(1, device=DEVICE, dtype=torch.long)


def step(position: int) -> torch.Tensor:
    """Reads TOKEN, replaces it with the likeliest next one, and gives the logits."""
    x = TOKENS[TOKEN] + POSITIONS[position]
    for attention_norm, attention_in, attention_out, forward_norm, forward_in, forward_out, cache in BLOCKS:
        parts = attention_in(attention_norm(x)).view(3, 1, HEADS, 1, -1)
        cache[:, :, :, position : position + 1] = parts[1:]
        keys, values = cache[:, :, :, : position + 1]
        x = x + attention_out(F.scaled_dot_product_attention(parts[0], keys, values).reshape(1, WIDTH))
        x = x + forward_out(F.gelu(forward_in(forward_norm(x)), approximate="tanh"))
    logits = F.linear(LAST_NORM(x), TOKENS)
    torch.argmax(logits, dim=1, out=TOKEN)
    return logits


@functools.cache
def recorded(position: int) -> tuple[torch.cuda.CUDAGraph, torch.Tensor]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        return graph, step(position)


def replay(position: int) -> torch.Tensor:
    graph, logits = recorded(position)
    graph.replay()
    return logits


def answer(runs: int, work: str, count: int) -> float:
    advance = replay if work.startswith("graph") else step
    if work.endswith("-logit"):
        for position in range(count):
            TOKEN.fill_(position)
            logits = advance(position)
        return logits.max().item()
    start = time.perf_counter()
    for _ in range(runs):
        TOKEN.zero_()
        for position in range(count):
            advance(position)
            TOKEN.item()
    return (time.perf_counter() - start) / runs


with torch.inference_mode():
    for line in sys.stdin:
        runs, work, count = line.split()
        print(answer(int(runs), work, int(count)), flush=True)
