"""`scan` on the installed transformers, beside parsing every file, and a seeded sample of its findings to judge."""

import ast
import importlib.util
import random
import time
from pathlib import Path

from opdispatch.registry.scope import current_target
from opdispatch.scanning import scanner, sources

PARSED_SHARE = 20  # the peer parses one file in so many
SEED = 1128


def line_count(files):
    return sum(file.read_bytes().count(b"\n") for file in files)


def main():
    start = time.process_time()
    target = current_target()
    files, _ = sources.python_files([Path(importlib.util.find_spec("transformers").origin).parent])
    scanned, _ = scanner.scan_files(files, target)
    findings = [finding for file in scanned for finding in file.findings(target.arch.name)]
    speed = line_count(files) / (time.process_time() - start)

    start = time.process_time()
    for file in files[::PARSED_SHARE]:
        ast.parse(file.read_bytes())
    parsing_speed = line_count(files[::PARSED_SHARE]) / (time.process_time() - start)

    print(f"{line_count(files):,} lines, {len(findings)} findings")
    print(f"{speed:,.0f} lines a second of CPU time, {speed / parsing_speed:.1f} times the speed of ast.parse alone")
    for finding in random.Random(SEED).sample(findings, 50):
        print(f"{finding.file}:{finding.line}  {finding.source[:120]}  [{finding.message}]")


if __name__ == "__main__":
    main()
