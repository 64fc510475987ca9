"""Planning apart from running, and the typed facts that plans are made from."""

import dataclasses
import typing

import numpy as np
import pytest

import opdispatch as od
from opdispatch import registry
from opdispatch.planning import l0, pipeline
from opdispatch.registry.options import Options


def replace_family(name, family):
    with registry.amending() as facts:
        facts.ops[name.lower()] = dataclasses.replace(facts.op(name), family=family)


def overlay(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    od.load_registry(tmp_path / "mine.yaml")


def launches_only(p, x):
    return p.launch_new("Neg", [l0.contiguous(p, x)], x.shape, x.dtype)


def launches_then_casts(p, x):
    return l0.cast(p, l0.cast(p, launches_only(p, x), "float16"), x.dtype)


@pytest.mark.parametrize("family", [launches_only, launches_then_casts])
def test_an_op_with_launches_alone_is_planned_but_not_run(family):
    replace_family("Neg", family)
    x, out = np.ones((4, 8), "float32"), np.full((4, 8), 7, "float32")
    executor = od.prepare("Neg", x)
    assert executor.launches[0].kernel == "Neg"
    for run in (executor.run, lambda: od.execute("Neg", x), lambda: od.execute("Neg", x, out=out)):
        with pytest.raises(od.DispatchError, match="has no kernel for it") as raised:
            run()
        assert (raised.value.status, raised.value.chip_refuses) == (561103, False)
    assert (out == 7).all()


def test_the_workspace_follows_from_the_launches_alone():
    transposed = od.TensorSpec((4, 8), "float32", (1, 4))
    replace_family("Neg", launches_only)
    assert od.prepare("Neg", od.TensorSpec((4, 8), "float32")).workspace_size == 0
    assert od.prepare("Neg", transposed).workspace_size == 4 * 8 * 4


def test_an_overlay_changes_a_call_that_is_already_cached(tmp_path):
    x = np.ones(4, "float32")
    for _ in range(3):
        od.execute("Neg", x)
    overlay(tmp_path, "ops: {Neg: {accepts: {self: -float32}}}")
    with pytest.raises(od.DispatchError, match="DT_FLOAT"):
        od.execute("Neg", x)


def test_a_documented_rule_can_be_set_on_an_op_that_does_not_use_it(tmp_path):
    transposed = od.TensorSpec((4, 8), "float32", (1, 4))
    assert [launch.kernel for launch in od.prepare("Neg", transposed).launches] == ["Transpose", "Neg"]
    overlay(tmp_path, "ops: {Neg: {rules: {strided: true}}}")
    assert [launch.kernel for launch in od.prepare("Neg", transposed).launches] == ["Neg"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ops:\n  Abs:\n    rules: {out: smae}", "3: ops.Abs.rules.out: unknown value 'smae'; did you mean same"),
        ("ops:\n  Mul:\n    rules: {mixed_input: true}", "3: .*did you mean mixed_inputs"),
        ("ops:\n  Mul:\n    rules: {mixed_inputs: 1}", "3: .*should be a valid boolean"),
        ("ops:\n  Mul:\n    rules: {strided_rank: -1}", "3: .*greater than or equal to 0"),
        ("ops:\n  Add:\n    lists: {axpi: float32}", "3: .*did you mean axpy"),
        ("architectures:\n  910b:\n    traits: {aclopp: true}", "3: .*did you mean aclop"),
    ],
)
def test_a_misspelt_fact_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(od.DispatchError, match=f"mine.yaml:{message}"):
        overlay(tmp_path, text)


def test_a_fact_keeps_its_sources(tmp_path):
    overlay(tmp_path, "source: our lab\nkernels: {Mul: {aicore: +float64}}\nops: {Mul: {source: a ticket}}")
    assert registry.current().kernels["Mul"].sources[-1] == "our lab"
    assert registry.current().op("Mul").sources == ("the public sources of CANN", "a ticket")


def test_each_family_is_given_the_options_that_it_declares():
    for op in registry.current().ops.values():
        for name in filter(None, (op.family, op.aclop)):
            planner_type = typing.get_type_hints(pipeline.family_named(name))["p"]
            (declared,) = typing.get_args(planner_type) or [Options]
            assert issubclass(op.options_model, declared), op.name


def test_a_private_format_is_not_silently_planned_as_plain():
    with pytest.raises(od.DispatchError, match="has the format FRACTAL_NZ") as raised:
        od.prepare("Neg", od.TensorSpec((2, 16, 16), "float16", format="FRACTAL_NZ"))
    assert not raised.value.chip_refuses
