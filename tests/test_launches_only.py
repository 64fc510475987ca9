"""Ops that have launches and no kernel of ours."""

import meta_shapes
import numpy as np
import pytest
import torch
from helpers import ARCHS

import opdispatch as od
from opdispatch import registry
from opdispatch.core.dtypes import DTYPES
from opdispatch.planning import dtype_support

ROWS = meta_shapes.collect()
OPS = {op.name: op for op in registry.current().ops.values() if op.launches_only}
COMPARED_DTYPES = ("float32", "float16", "bfloat16")
VOLUMES = od.TensorSpec((2, 3, 4, 4, 4), "float32")


def on_meta(value):
    if isinstance(value, od.TensorSpec):
        return torch.empty_strided(value.shape, value.strides, dtype=getattr(torch, value.dtype), device="meta")
    return [on_meta(member) for member in value] if isinstance(value, list) else value


def arguments_of(row, dtype):
    (values,) = dtype_support.parse_examples(OPS[row.op], [row.call], dtype)
    return values


def planned(row, arch, dtype):
    facts = registry.current()
    return dtype_support.plan_example(facts.op(row.op), registry.scope.current_target(arch), arguments_of(row, dtype))


def compared_calls(row):
    """Each chip with the floating dtypes that it accepts, or else with its first dtype."""
    for arch in ARCHS:
        accepted = list(od.supported_dtypes(row.op, arch))
        for dtype in [each for each in accepted if each in COMPARED_DTYPES] or accepted[:1]:
            yield arch, dtype


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.op} {row.call}")
def test_outputs_are_those_of_the_meta_kernel(row):
    calls = list(compared_calls(row))
    assert calls
    expected = {}
    for arch, dtype in calls:
        if dtype not in expected:
            returned = row.reference(*on_meta(arguments_of(row, dtype)))
            expected[dtype] = returned if isinstance(returned, tuple | list) else [returned]
        plan = planned(row, arch, dtype)
        assert plan.launches and not plan.is_runnable
        for output, wanted in zip(plan.outputs, expected[dtype], strict=True):
            if wanted is not None:
                assert (output.spec.shape, f"torch.{output.spec.dtype}") == (wanted.shape, str(wanted.dtype)), arch


def test_every_op_has_a_row():
    assert {op.twin_of or op.name for op in OPS.values()} <= {row.op for row in ROWS}


@pytest.mark.parametrize("row", {row.op: row for row in reversed(ROWS)}.values(), ids=lambda row: row.op)
def test_plans_agree_with_the_dtype_lists(row):
    for arch in ARCHS:
        support = od.supported_dtypes(row.op, arch)
        for dtype in DTYPES if "T" in row.call else support:
            if dtype not in support:
                with pytest.raises(od.DispatchError):
                    planned(row, arch, dtype)
                continue
            plan = planned(row, arch, dtype)
            cores = [launch.core or "accepted" for launch in plan.launches if not launch.hidden]
            assert support[dtype] in cores, (arch, dtype)
            assert plan.caveats or support[dtype] != "accepted"


def test_it_is_prepared_but_not_run():
    x = np.ones(VOLUMES.shape, "float32").transpose(0, 1, 4, 3, 2)
    launches = od.prepare("AdaptiveAvgPool3d", x, [2, 2, 2]).launches
    assert (launches[0].kernel, launches[0].hidden) == ("Transpose", True)
    with pytest.raises(od.DispatchError, match="has no kernel") as caught:
        od.execute("AdaptiveAvgPool3d", x, [2, 2, 2])
    assert not caught.value.chip_refuses


def test_an_overlay_amends_its_lists(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("ops: {AdaptiveAvgPool3d: {accepts: {self: -float16}, aicpu: float32, missing_on: 950}}")
    od.load_registry(path)
    assert od.supported_dtypes("AdaptiveAvgPool3d") == {"bfloat16": "AiCore", "float32": "AiCpu"}
    assert "AiCpu" in [launch.core for launch in od.prepare("AdaptiveAvgPool3d", VOLUMES, [2, 2, 2]).launches]
    assert od.supported_dtypes("AdaptiveAvgPool3d", "950") == {}
    with pytest.raises(od.DispatchError, match="missing on ascend950"):
        od.prepare("AdaptiveAvgPool3d", VOLUMES, [2, 2, 2], arch="950")


def test_a_user_can_give_it_a_kernel():
    before = od.supported_dtypes("AdaptiveAvgPool3d")

    @od.custom_op("AdaptiveAvgPool3d", shape=lambda x: od.TensorSpec((), x.dtype))
    def mean(x, out):
        out[...] = x.mean()

    assert od.execute("AdaptiveAvgPool3d", np.arange(4, dtype="float32")) == 1.5
    assert od.supported_dtypes("AdaptiveAvgPool3d") == before
