"""The `_foreach` ops and the optimisers that are built on lists of tensors."""

import numpy as np
import pytest
import torch

import opdispatch as od
from opdispatch.npu import torch_internals
from opdispatch.registry import scope

MATRIX, VECTOR = od.TensorSpec((2, 3), "float32"), od.TensorSpec((4,), "float32")


def tensors(count, dtype=torch.float32):
    return [torch.ones(2, dtype=dtype).npu() for _ in range(count)]


def launched(call, arch="910b"):
    with od.check(arch) as report, od.trace() as trace:
        call()
    assert not [finding for finding in report.findings if finding.kind != "porting"]
    assert report.runs[0].calls["dtype_only"] == report.runs[0].calls["not_modelled"] == 0
    return trace.launches


def test_one_launch_takes_every_list_and_the_scalar():
    executor = od.prepare("ForeachAddListV2", [MATRIX, VECTOR], [MATRIX, VECTOR], 0.5)
    (launch,) = executor.launches
    assert (launch.kernel, launch.core, executor.workspace_size) == ("ForeachAddList", "AiCore", 0)
    assert [x.shape for x in launch.inputs] == [(2, 3), (4,), (2, 3), (4,), ()]
    assert launch.outputs == (MATRIX, VECTOR)


@pytest.mark.parametrize("op", ["ForeachAbs", "ForeachZeroInplace"])
def test_a_long_list_is_planned_but_not_run(op):
    arrays = [np.ones(2, "float32") for _ in range(1000)]
    assert [len(launch.outputs) for launch in od.prepare(op, arrays).launches] == [1000]
    with pytest.raises(od.DispatchError, match="has no kernel"):
        od.execute(op, arrays)


@pytest.mark.parametrize(
    ("op", "args", "out", "message"),
    [
        ("ForeachAbs", [[]], None, "is empty"),
        ("ForeachAbs", [MATRIX], None, "must be a list"),
        ("ForeachZeroInplace", [[MATRIX, None]], None, r"x\[1\] is None"),
        ("ForeachAbs", [[MATRIX, od.TensorSpec((4,), "float16")]], None, r"x\[1\] is float16"),
        ("ForeachAbs", [[MATRIX, VECTOR]], [MATRIX], "each of the 2 results"),
        ("ForeachAbs", [[MATRIX, VECTOR]], [MATRIX, MATRIX], r"out\[1\] has the shape"),
        ("ForeachMulList", [[MATRIX], [VECTOR]], None, r"x2\[0\] has the shape"),
        ("ForeachMulList", [[MATRIX], []], None, "x2 has the length 0"),
        ("ForeachMulScalarList", [[MATRIX], [1, 2]], None, "a number for each tensor"),
        ("ForeachMulScalarList", [[MATRIX], ["two"]], None, "scalars must be"),
    ],
)
def test_bad_lists_get_a_clear_error(op, args, out, message):
    with pytest.raises(od.DispatchError, match=message):
        od.prepare(op, *args, out=out)


@pytest.mark.parametrize(
    ("call", "sizes"),
    [
        (lambda x: torch._foreach_mul_(x, 2), [48, 2]),
        (lambda x: torch._foreach_div_(x, [2.0] * 50), [48, 2]),
        (lambda x: torch._foreach_sqrt(x), [24, 24, 2]),
        (lambda x: torch._foreach_addcmul_(x, x, x), [16, 16, 16, 2]),
        (lambda x: torch._foreach_addcdiv(x, x, x), [12, 12, 12, 12, 2]),
    ],
)
def test_long_lists_are_split(call, sizes):
    assert [len(launch.outputs) for launch in launched(lambda: call(tensors(50)))] == sizes


def test_every_foreach_overload_is_one_planned_launch():
    facts = scope.current_target().aten
    routed = {name: op for name, (op, _) in facts.ops.items() if name.startswith("_foreach")}
    makers = {"List[Tensor]": lambda: tensors(2), "List[number]": lambda: [2, 3], "Tensor": lambda: torch.ones(2)}

    def call_all():
        for name in routed:
            op = torch_internals.overload(name)
            required = [each for each in torch_internals.schema_of(op).arguments if not each.has_default_value()]
            op(*(makers.get(str(each.type), lambda: 2)() for each in required))

    assert [(launch.op, len(launch.outputs)) for launch in launched(call_all)] == [(op, 2) for op in routed.values()]


@pytest.mark.parametrize(
    ("arch", "call", "ops"),
    [
        ("910", lambda: torch._foreach_neg(tensors(2)), ["Neg", "Neg"]),
        ("910b", lambda: torch._foreach_neg(tensors(2, torch.int32)), ["ForeachNeg"]),
        ("910b", lambda: torch._foreach_neg(tensors(2, torch.int64)), ["Neg", "Neg"]),
        ("910b", lambda: torch._foreach_neg(tensors(1) + tensors(1, torch.half)), ["Neg", "Neg"]),
    ],
)
def test_the_loop_serves_where_the_fast_path_does_not(arch, call, ops):
    assert [launch.op for launch in launched(call, arch)] == ops


def test_a_scalar_that_promotes_takes_the_loop():
    with od.check("910b"), od.trace() as trace:
        assert torch._foreach_mul(tensors(1, torch.int32), 0.5)[0].tolist() == [0.5, 0.5]
    assert {launch.op for launch in trace.launches} == {"Muls"}


def test_overlays_amend_the_limit_and_the_ops(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("""
ops: {ForeachAbs: {accepts: {x: +float64}, aicpu: float64}, ForeachNeg: {missing_on: 910b}}
aten: {rules: {foreach_max_tensors: 2}}""")
    od.load_registry(path)
    assert od.prepare("ForeachAbs", [od.TensorSpec((2,), "float64")]).launches[0].core == "AiCpu"
    assert [launch.op for launch in launched(lambda: torch._foreach_neg(tensors(1)))] == ["Neg"]
    assert [len(launch.outputs) for launch in launched(lambda: torch._foreach_abs_(tensors(3)))] == [2, 1]


def test_an_empty_list_of_scalars_raises_pytorchs_error():
    with od.check("910b"), pytest.raises(RuntimeError, match="same number of elements"):
        torch._foreach_clamp_min_(tensors(1), [])


def test_scalars_on_the_device_raise_pytorchs_error():
    with od.check("910b"), pytest.raises(RuntimeError, match="on CPU"):
        torch._foreach_addcmul(tensors(2), tensors(2), tensors(2), torch.ones(2).npu())


def train(optimizer, device="npu", scaler=None, gradient=1.0, **options):
    weights = [torch.ones(shape).to(device).requires_grad_() for shape in [(2, 3), (4,)]]
    stepper, scaler = optimizer(weights, **{"lr": 0.25, **options}), scaler or torch.amp.GradScaler(enabled=False)
    for _ in range(2):
        for weight in weights:
            weight.grad = scaler.scale(torch.full(weight.shape, gradient).to(device))
        scaler.unscale_(stepper)
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        scaler.step(stepper)
        scaler.update()
    return [weight.detach().cpu() for weight in weights]


OPTIMISERS = [
    (torch.optim.AdamW, {}),
    (torch.optim.AdamW, {"amsgrad": True}),
    (torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1}),
]


@pytest.mark.parametrize("form", [{}, {"foreach": False}, {"foreach": True}, {"fused": True}], ids=str)
@pytest.mark.parametrize(("optimizer", "options"), OPTIMISERS)
def test_every_call_of_a_step_is_planned(optimizer, options, form):
    expected = train(optimizer, "cpu", **options)
    launches = launched(lambda: torch.testing.assert_close(train(optimizer, **options, **form), expected))
    assert all(launch.outputs for launch in launches)
    if "fused" in form:
        fused = [launch.op for launch in launches if launch.op in ("ApplyAdamWV2", "FusedSgd")]
        assert fused == (["FusedSgd"] * 2 if optimizer is torch.optim.SGD else ["ApplyAdamWV2"] * 4)


@pytest.mark.parametrize("options", [{}, {"fused": True, "momentum": 0.9}], ids=str)
def test_every_call_of_a_scaled_step_is_planned(options):
    launches = launched(lambda: train(torch.optim.SGD, scaler=torch.amp.GradScaler("npu"), **options))
    assert {"ForeachNonFiniteCheckAndUnscale", "AmpUpdateScale"} <= {launch.op for launch in launches}


@pytest.mark.parametrize("arch", ["910", "310p", "910b"])
def test_only_chips_with_inf_and_nan_look_for_them(arch):
    launches = launched(lambda: train(torch.optim.SGD, scaler=torch.npu.amp.GradScaler()), arch)
    assert ("ForeachNonFiniteCheckAndUnscale" in [launch.op for launch in launches]) == (arch == "910b")


def findings_of(call, arch="910b"):
    with od.check(arch) as report:
        call()
    return [finding for finding in report.findings if finding.kind != "porting"]


def test_pytorchs_scaler_is_refused_where_its_op_is_lacking():
    (finding,) = findings_of(lambda: train(torch.optim.SGD, scaler=torch.amp.GradScaler("npu")), "910")
    assert (finding.kind, finding.op) == ("refused", "AmpUpdateScale") and "torch.npu.amp.GradScaler" in finding.fix


@pytest.mark.parametrize("fused", [True, False])
def test_fused_adamw_applies_a_step_that_overflowed(fused):
    def overflow():
        weights = train(torch.optim.AdamW, scaler=torch.amp.GradScaler("npu"), gradient=float("inf"), fused=fused)
        assert weights[0].isnan().all() == fused

    found = [(finding.kind, finding.fix) for finding in findings_of(overflow)]
    assert found == ([("precision", "pass fused=False to AdamW")] if fused else [])


def test_fused_sgd_needs_momentum_unless_its_rate_is_a_tensor():
    (finding,) = findings_of(lambda: train(torch.optim.SGD, fused=True))
    assert (finding.kind, finding.op) == ("refused", "FusedSgd")
    assert not findings_of(lambda: train(torch.optim.SGD, fused=True, lr=torch.tensor(0.25)))


def test_fused_adam_runs_on_the_host():
    assert [finding.kind for finding in findings_of(lambda: train(torch.optim.Adam, fused=True))] == ["host_fallback"]
