"""Overlays that set the rules and lists of pointwise, shape and random ops."""

import numpy as np
import pytest
from helpers import launched

import opdispatch as od

ONES = np.ones((2, 3), "float32")


def overlay(tmp_path, ops):
    (tmp_path / "mine.yaml").write_text(f"ops:\n  {ops}\n")
    od.load_registry(tmp_path / "mine.yaml")


def test_a_rule_that_the_op_never_had_takes_effect(tmp_path):
    assert launched("Neg", ONES.T) == ["Transpose", "Neg"]
    overlay(tmp_path, "Neg: {rules: {strided: true}}")
    assert launched("Neg", ONES.T) == ["Neg"]


def test_a_threshold_comes_from_the_registry(tmp_path):
    tensors = [ONES] * 33
    assert launched("Cat", tensors) == ["ConcatD", "ConcatD"]
    overlay(tmp_path, "Cat: {rules: {row_alignment: 4}}")
    assert launched("Cat", tensors) == ["ConcatDV2"]


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ("Abs: {rules: {out: smae}}", "did you mean same"),
        ("Exp: {rules: {result: flaot32}}", "did you mean float32"),
        ("DivMod: {lists: {flor_in_int32: int8}}", "did you mean floor_in_int32"),
        ("Cat: {rules: {group_size: 1}}", "greater than or equal to 2"),
        ("InplaceNormal: {rules: {generator: Dice}}", "unknown kernel 'Dice'"),
    ],
)
def test_a_wrong_option_is_refused_with_its_line(tmp_path, ops, message):
    with pytest.raises(od.DispatchError, match=rf"mine.yaml:2: .*{message}"):
        overlay(tmp_path, ops)


def test_a_launch_carries_what_its_shapes_do_not_show():
    (launch,) = od.prepare("Tril", ONES, -1).launches
    assert dict(launch.attributes) == {"diagonal": -1}
