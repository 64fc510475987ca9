"""How far `check` agrees with two profiles of a 910B, over all launches.

python benchmarks/agreement.py --alexnet alexnet_step.py alexnet_step.csv --qwen3 kernel_details.csv
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import opdispatch as od
from opdispatch import registry
from opdispatch.output.text import as_text
from opdispatch.traces import diff, profile_import, views


def predicted(script):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        command = ["check", "--arch", "910b", "--compute", "none", "--trace", path, script]
        subprocess.run([sys.executable, "-m", "opdispatch", *command], check=True, stdout=subprocess.DEVNULL)
        return od.Trace.load(path)


def second_period(launches, marker, lead):
    """One layer of a pass: it has one launch of `marker`, and starts `lead` launches before that."""
    _, start, end, *_ = (at - lead for at, launch in enumerate(launches) if launch.kernel == marker)
    return launches[start:end]


def one_layer(profile):
    """Forward from the norm before attention, and backward from the gradients of the last product."""
    forward = second_period(profile.launches, "FlashAttentionScore", lead=23)
    backward = second_period(profile.launches, "SwiGluGrad", lead=3)
    return od.Trace(forward + backward, profile.clock)


def recorded(path):
    return profile_import.read(path, registry.current()).trace


def show(title, prediction, profile):
    print(f"{title}: {len(prediction.launches)} launches predicted, and {len(profile.launches)} recorded")
    for view in views.difference_view(diff.compare(prediction, profile, registry.current())):
        print(as_text(view).rstrip())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alexnet", nargs=2, metavar=("SCRIPT", "CSV"), help="a step's script, and its profile")
    parser.add_argument("--qwen3", metavar="CSV", help="a profile of the training that qwen3_layer.py follows")
    arguments = parser.parse_args()
    if arguments.alexnet:
        script, profile = arguments.alexnet
        show("AlexNet step", predicted(script), recorded(profile))
    if arguments.qwen3:
        show("Qwen3 layer", predicted(Path(__file__).with_name("qwen3_layer.py")), one_layer(recorded(arguments.qwen3)))
