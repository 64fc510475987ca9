"""What `opdispatch check` costs, beside the plain run. Prints Markdown.

`python check.py steps` gives only the training steps. The rest downloads SmolLM2-135M-Instruct.
"""

import contextlib
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "check" / "smollm.py"
CHECK = ["-m", "opdispatch", "check", "--fail-on", "none"]
TINY_LLAMA = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4, "vocab_size": 512}
ROUNDS = 5


def run(*arguments):
    """The seconds, and the first line of output."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout.partition("\n")[0]


def resident_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def many_calls():
    import torch

    x = torch.ones(4, 4, dtype=torch.float64).to("npu")
    sizes = []
    for count in (100_000, 900_000):
        for step in range(count):
            x.t() * (step + 0.5 if step % 10 == 0 else 2.0)
        sizes.append(resident_mib())
    print(f"{sizes[0]} MiB after 100,000 and {sizes[1]} MiB after 1,000,000")


def llama_7b():
    import torch
    import transformers

    model = transformers.LlamaForCausalLM(transformers.LlamaConfig()).to("npu", torch.bfloat16)
    ids = torch.randint(32000, (2, 512)).npu()
    mask = torch.ones(2, 512, dtype=torch.long).npu()
    mask[1, :100] = 0
    model.generate(ids, attention_mask=mask, max_new_tokens=20)
    model(ids, attention_mask=mask, labels=ids).loss.backward()
    torch.optim.AdamW(model.parameters()).step()
    print(f"{resident_mib()} MiB")


def print_step_time(device, steps, **sizes):
    """The median seconds of a Llama's training step. The first step, which plans each call, is left out."""
    import torch
    import transformers

    with torch.device(device):
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes))
        ids = torch.ones(2, 32, dtype=torch.long)
    adamw = torch.optim.AdamW(model.parameters(), foreach=True)

    def timed_step():
        start = time.perf_counter()
        model(ids, labels=ids).loss.backward()
        adamw.step()
        adamw.zero_grad()
        return time.perf_counter() - start

    timed_step()
    print(statistics.median(timed_step() for _ in range(steps)))


def tiny_step(device):
    print_step_time(device, steps=9, num_hidden_layers=8, **TINY_LLAMA)


def step_by_shape(device):
    from torch._subclasses import FakeTensorMode

    with FakeTensorMode() if device == "cpu" else contextlib.nullcontext():
        print_step_time(device, steps=3)


def compared(job, compute):
    """The seconds of a checked step, and its ratio to the CPU's. Each is the median of rounds that take turns."""
    seconds, ratios = [], []
    for _ in range(ROUNDS):
        _, peer = run(__file__, job, "cpu")
        _, checked = run(*CHECK, "--compute", compute, __file__, job, "npu")
        seconds.append(float(checked))
        ratios.append(float(checked) / float(peer))
    return statistics.median(seconds), statistics.median(ratios)


def steps():
    print("| job | result |\n|---|---|")
    seconds, ratio = compared("tiny_step", "torch")
    print(f"| a training step of a tiny Llama | {seconds:.2f} s, {ratio:.1f} times the plain step |")
    seconds, ratio = compared("step_by_shape", "none")
    print(f"| one of a 7B Llama with `--compute none` | {seconds:.2f} s, {ratio:.2f} of FakeTensorMode's time |")


def main():
    steps()
    plain_times = []
    checked_times = []
    for _ in range(3):
        plain_time, plain_tokens = run(EXAMPLE, "cpu", "float32")
        checked_time, checked_tokens = run(*CHECK, EXAMPLE, "npu", "float32")
        assert plain_tokens == checked_tokens, "the tokens differ"
        plain_times.append(plain_time)
        checked_times.append(checked_time)
    plain = statistics.median(plain_times)
    checked = statistics.median(checked_times)
    print(f"| SmolLM2-135M, 20 tokens in float32 | {checked:.1f} s, {checked / plain:.1f} times the plain run |")
    seconds, memory = run(*CHECK, "--compute", "none", __file__, "llama_7b")
    print(f"| a 7B Llama with `--compute none`: 20 tokens and an AdamW step | {seconds:.0f} s, {memory} |")
    seconds, memory = run(*CHECK, __file__, "many_calls")
    print(f"| a million small calls | {seconds:.0f} s; {memory} |")


if __name__ == "__main__":
    if sys.argv[1:]:  # main runs this file again, under the check
        jobs = {job.__name__: job for job in (llama_7b, many_calls, tiny_step, step_by_shape, steps)}
        jobs[sys.argv[1]](*sys.argv[2:])
    else:
        main()
