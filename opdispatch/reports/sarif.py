"""A report as SARIF 2.1.0, which code scanning services and editors read."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from opdispatch.output import files
from opdispatch.reports.formats import LEVELS, Remark, description, path_in, repository
from opdispatch.reports.model import KINDS, Finding, Kind, Report, worst_first

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
ROOT_ID = "%SRCROOT%"
RULES: dict[Kind, str] = {
    "refused": "The chip would refuse this call.",
    "host_fallback": "This call runs on the host, with copies both ways.",
    "aicpu": "This call runs on the chip's slow AiCpu cores.",
    "precision": "Values are silently narrowed.",
    "porting": "The script must change here for the chip.",
    "hidden_copy": "The chip copies or casts a tensor, which the script did not ask for.",
    "not_modelled": "opdispatch does not know what the chip does here.",
}


def _rule(kind: Kind) -> dict[str, Any]:
    return {"id": kind, "shortDescription": {"text": RULES[kind]}, "defaultConfiguration": {"level": LEVELS[kind]}}


def _locations(finding: Finding, root: Path) -> list[dict[str, Any]]:
    path = path_in(root, finding)
    if path is None:
        return []
    if path.is_absolute():
        artifact = {"uri": path.as_uri()}
    else:
        artifact = {"uri": quote(os.fsencode(path.as_posix())), "uriBaseId": ROOT_ID}
    region = {"startLine": max(finding.line, 1)}
    return [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]


def _results(report: Report, root: Path, has_baseline: bool) -> list[dict[str, Any]]:
    results = []
    for findings, suppressions in ((report.findings, []), (report.ignored, [{"kind": "inSource"}])):
        for finding in worst_first(findings):
            result: dict[str, Any] = {
                "ruleId": finding.kind,
                "ruleIndex": KINDS.index(finding.kind),
                "level": LEVELS[finding.kind],
                "message": {"text": description(finding, report)},
                "locations": _locations(finding, root),
                "occurrenceCount": max(finding.count, 1),
                "suppressions": suppressions,
                "properties": {"arch": finding.arch, "aten": finding.aten, "op": finding.op, "dtype": finding.dtype},
            }
            if has_baseline:
                result["baselineState"] = "new" if finding.new else "unchanged"
            results.append(result)
    return results


def save(path: Path, report: Report, said: Sequence[Remark], version: str, has_baseline: bool) -> None:
    root = repository()
    invocation = {
        "executionSuccessful": all(remark.level != "error" for remark in said),
        "toolExecutionNotifications": [{"level": remark.level, "message": {"text": remark.text}} for remark in said],
    }
    run = {
        "tool": {"driver": {"name": "opdispatch", "version": version, "rules": list(map(_rule, KINDS))}},
        "originalUriBaseIds": {ROOT_ID: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "invocations": [invocation],
        "results": _results(report, root, has_baseline),
    }
    with files.replacing(path) as file:
        file.write(json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n")
