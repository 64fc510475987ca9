"""What a scan finds in the user's files that a run loaded, on the lines that did not run.

A test of a device's name is kept even if it ran, since the device sees nothing of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from opdispatch.registry.target import Target
from opdispatch.reports.model import Finding


def findings(lines_run: Mapping[str, set[int]], met: Sequence[Finding], target: Target) -> list[Finding]:
    if not lines_run:
        return []
    from opdispatch.scanning import scanner

    files, _ = scanner.scan_files(list(map(Path, sorted(lines_run))), target, is_one_program=True)
    reported = {(finding.file, finding.line) for finding in met}
    unmet = [
        replace(finding, ran=finding.line in lines_run[str(file.source.path)])
        for file in files
        for finding in file.findings(target.arch.name)
        if (finding.file, finding.line) not in reported
    ]
    return [finding for finding in unmet if not finding.ran or finding.code == "cuda_test"]
