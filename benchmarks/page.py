"""The HTML report in Chromium: 200,000 launches beside another checkout's page, and 5,000 findings. Prints Markdown.

python benchmarks/page.py OTHER_CHECKOUT
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import sync_playwright

import opdispatch as od
from opdispatch.reports.html import page
from opdispatch.reports.model import KINDS, Finding, Run

LAUNCHES = 200_000
FINDINGS = 5_000
OPS = ["Mul", "Add", "Matmul", "Softmax", "Cast", "Sort", "Transpose", "Gelu", "Cumsum", "Slice"]
CHIPS = ["ascend910b", "ascend310p"]

# Each gives milliseconds until the frame that shows the result has been drawn.
DRAWN = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
OPENED = f"""window.opened = new Promise((loaded) => addEventListener("load", loaded)).then(async () => {{
  {DRAWN};
  return performance.now();
}})"""
FIRST_SHOWN = f"""window.firstShown = (async () => {{
  while (!document.querySelector(".finding")?.checkVisibility()) {DRAWN};
  {DRAWN};
  return performance.now();
}})()"""
SET = f"""async (field, value) => {{
  const start = performance.now();
  field[field.type === "checkbox" ? "checked" : "value"] = value;
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, {{ bubbles: true }}));
  {DRAWN};
  return performance.now() - start;
}}"""

# A selector names the control on today's page, and then on the first release's.
SEARCH, ROWS = "[name=launch], #filter", "[name=rows], #mode"
LAUNCH_STEPS = {
    "filter to a tenth": (SEARCH, "softmax"),
    "filter to nine tenths": (SEARCH, "aicore"),
    "list each launch": (ROWS, "each"),
    "filter that list": (SEARCH, "float16"),
}
FINDING_STEPS = {
    "filter by kind": ("[value=aicpu]", True),
    "clear the filter": ("[value=aicpu]", False),
    "search": ("[name=search]", "softmax"),
    "clear the search": ("[name=search]", ""),
    "sort by line": ("[name=sort]", "line"),
}


def write_trace(path):
    seeded = random.Random(0)
    tensors = [(od.TensorSpec((size, 64), dtype),) for size in range(1, 26) for dtype in ("float16", "float32")]
    launches = []
    for at in range(LAUNCHES):
        op, specs = seeded.choice(OPS), seeded.choice(tensors)
        core = "AiCpu" if op == "Sort" else "AiCore"
        times = {"start_ns": 20_000 * at, "duration_ns": seeded.randrange(1000, 20_000)}
        launches.append(od.Launch(op, op, core, specs, specs, arch=CHIPS[0], hidden=op == "Cast", **times))
    od.Trace(launches, "chip").save(path)


def write_findings(path):
    """Each is on a line of its own, so that none is folded into another."""
    seeded = random.Random(0)
    findings = []
    for line in range(1, FINDINGS + 1):
        op, chip, file = seeded.choice(OPS), seeded.choice(CHIPS), f"model/part_{seeded.randrange(200)}.py"
        message = f"{op} runs on AiCpu: int64 is not in its AiCore list on {chip}"
        texts = {"source": f"x = torch.{op.lower()}(x, weights[{line}])", "fix": "use int32 in place of int64"}
        findings.append(
            Finding(seeded.choice(KINDS), chip, "aten::op", op, op, line % 97 + 1, file, line, message, **texts)
        )
    page.save(path, "train.py", od.Trace(), od.Report(findings, [Run(chip, used_device=True) for chip in CHIPS]))


def export(checkout, trace, output):
    command = [sys.executable, "-m", "opdispatch", "trace", "export", trace, "--format", "html", "-o", output]
    subprocess.run(command, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True)


def timed_visit(browser, path, steps):
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        tab = context.new_page()
        tab.add_init_script(OPENED)
        if steps is FINDING_STEPS:
            tab.add_init_script(FIRST_SHOWN)
        tab.goto(path.as_uri())
        times = {"open": tab.evaluate("window.opened")}
        if steps is FINDING_STEPS:
            times["show the first findings"] = tab.evaluate("window.firstShown")
        for name, (selector, value) in steps.items():
            times[name] = tab.locator(selector).evaluate(SET, value)
    return times


def medians(visits, rounds):
    """For each page, by step. The pages take turns."""
    times = [defaultdict(list) for _ in visits]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(rounds):
            for own, (path, steps) in zip(times, visits, strict=True):
                for name, milliseconds in timed_visit(browser, path, steps).items():
                    own[name].append(milliseconds)
    return [{name: statistics.median(values) for name, values in own.items()} for own in times]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    if not (arguments.other / "opdispatch").is_dir():
        parser.error(f"{arguments.other} is not a checkout of opdispatch")
    with tempfile.TemporaryDirectory() as folder:
        trace, ours, theirs, findings = (Path(folder, name) for name in ("t.json", "a.html", "b.html", "c.html"))
        write_trace(trace)
        export(Path(__file__).resolve().parents[1], trace, ours)
        export(arguments.other.resolve(), trace, theirs)
        write_findings(findings)
        visits = [(ours, LAUNCH_STEPS), (theirs, LAUNCH_STEPS), (findings, FINDING_STEPS)]
        new, old, of_findings = medians(visits, arguments.rounds)
    print(f"| {LAUNCHES:,} launches | this checkout | the other | ratio |\n|---|---|---|---|")
    for name in new:
        print(f"| {name} | {new[name]:.0f} ms | {old[name]:.0f} ms | {new[name] / old[name]:.2f} |")
    print(f"\n| {FINDINGS:,} findings | this checkout |\n|---|---|")
    for name, milliseconds in of_findings.items():
        print(f"| {name} | {milliseconds:.0f} ms |")


if __name__ == "__main__":
    main()
