"""What `opdispatch check` costs, beside the plain run. Downloads SmolLM2-135M-Instruct. Prints Markdown."""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "check" / "smollm.py"
CHECK = ["-m", "opdispatch", "check", "--fail-on", "none"]


def run(*arguments):
    """The seconds, and the first line of output."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout.partition("\n")[0]


def resident_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def many_calls():
    import torch

    x, sizes = torch.ones(4, 4, dtype=torch.float64).to("npu"), []
    for count in (100_000, 900_000):
        for step in range(count):
            x.t() * (step + 0.5 if step % 10 == 0 else 2.0)
        sizes.append(resident_mib())
    print(f"{sizes[0]} MiB after 100,000 and {sizes[1]} MiB after 1,000,000")


def llama_7b():
    import torch
    import transformers

    model = transformers.LlamaForCausalLM(transformers.LlamaConfig()).to("npu", torch.bfloat16)
    ids, mask = torch.randint(32000, (2, 512)).npu(), torch.ones(2, 512, dtype=torch.long).npu()
    mask[1, :100] = 0
    model.generate(ids, attention_mask=mask, max_new_tokens=20)
    model(ids, attention_mask=mask, labels=ids).loss.backward()
    torch.optim.AdamW(model.parameters()).step()
    print(f"{resident_mib()} MiB")


def main():
    rounds = [(run(EXAMPLE, "cpu", "float32"), run(*CHECK, EXAMPLE, "npu", "float32")) for _ in range(3)]
    assert all(plain[1] == checked[1] for plain, checked in rounds), "the tokens differ"
    plain, checked = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
    print("| job | result |\n|---|---|")
    print(f"| SmolLM2-135M, 20 tokens in float32 | {checked:.1f} s, {checked / plain:.1f} times the plain run |")
    seconds, memory = run(*CHECK, "--compute", "none", __file__, "llama_7b")
    print(f"| a 7B Llama with `--compute none`: 20 tokens and an AdamW step | {seconds:.0f} s, {memory} |")
    seconds, memory = run(*CHECK, __file__, "many_calls")
    print(f"| a million small calls | {seconds:.0f} s; {memory} |")


if __name__ == "__main__":
    {"llama_7b": llama_7b, "many_calls": many_calls}[sys.argv[1]]() if sys.argv[1:] else main()
