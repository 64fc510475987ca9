"""Reading registry files."""

import pytest

import opdispatch as od
from opdispatch import registry


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Ascend910B3", "ascend910b"),
        ("ascend910_9391", "ascend910b"),
        ("a3", "ascend910b"),
        ("910ProB", "ascend910"),
        ("310p7", "ascend310p"),
        ("DAV_2201", "ascend910b"),
        ("dav_3510", "ascend950"),
        ("ASCEND310B", "ascend310b"),
        ("910_95", "ascend950"),
    ],
)
def test_aliases(typed, name):
    assert registry.current().architecture(typed).name == name


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kernels:\n  Mul:\n    aicor: float16\n", r":3: kernels.Mul.aicor: unknown key"),
        ("kernels:\n  Mul:\n    aicore: {910b: flaot16}\n", r":3: kernels.Mul.aicore.910b: .*did you mean float16"),
        ("kernels:\n  Mul:\n    aicore:\n      911b: float16\n", r":4: .*unknown architecture"),
        ("kernels:\n  Mul: float16\n  Mul: float32\n", r":3: duplicate key 'Mul', as on line 2"),
        ("kernels:\n  Mul: {otherwise: Mul}\n", "falls back to Mul again"),
        ("ops:\n  Mul: {accepts: {selff: float16}}\n", "did you mean self"),
        ("kernels: [", "not valid YAML"),
        ("facts_date: !!python/name:os.system\n", "not valid YAML"),
        ("[" * 50 + "]" * 50, "nested deeper"),
        (BOMB, "expands past"),
        ("#" * (2 << 20), "larger than the limit"),
        ("include: [mine.yaml]", "includes itself"),
        ("kernels: {Mull: float16}", "did you mean Mul"),
        ("kernels: {Cast: float16}", "go under `targets`"),
        ("kernels: {Mul: {when: {all: {rank: 'x > 2'}}}}", "unknown key"),
        ("ops: {Mull: {missing_on: 910b}}", "did you mean Mul"),
        ("ops: {Mul: {family: copies.cast}}", "unknown key"),
        ("ops: {Mul: {rules: {strided_rank: many}}}", "should be a valid integer, not 'many'"),
        ("architectures: {mine: {}}", "needs `extends`"),
        ("version: 2", "reads version 1"),
    ],
    ids=range(20),
)
def test_errors_name_the_place(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    before = registry.current()
    with pytest.raises(od.DispatchError, match=rf"mine.yaml.*{message}"):
        od.load_registry(tmp_path / "mine.yaml")
    assert registry.current() is before
