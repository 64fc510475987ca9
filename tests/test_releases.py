"""Choosing a release, and what CANN's deltas change."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import ARCHS, cli, launched, python

import opdispatch as od
from opdispatch.core.errors import diagnosis_of
from opdispatch.registry.document import Document
from opdispatch.registry.releases.catalogue import FOLDER, catalogue
from opdispatch.registry.releases.choosing import choose, newest_for_torch
from opdispatch.registry.schema import Overlay
from opdispatch.registry.scope import current_target

RELEASES = list(catalogue().torch_npu)
LONGS = np.arange(1, 9)


def spec(dtype, *shape):
    return od.TensorSpec(shape, dtype)


def chosen():
    target = current_target()
    return target.arch.name, target.release.name, target.release.cann


def load(folder, text):
    (folder / "mine.yaml").write_text(text)
    od.load_registry(folder / "mine.yaml")


@pytest.mark.parametrize(
    ("typed", "name", "cann", "caveats"),
    [
        ("latest", "latest", "latest", 0),
        (" Latest", "latest", "latest", 0),
        ("7.3.0", "7.3.0", "8.5.0", 0),
        ("v26.1", "26.1.0", "9.1.0", 0),
        ("7.3.1", "7.3.0", "8.5.0", 1),
        ("7.2.0", "7.2.0", "8.3.RC1", 1),
        ("7.0.0", "7.0.0", "8.1.RC1", 2),
        ("2.7.1.post2", "7.3.0", "8.5.0", 0),
        ("2.7.1.post3", "7.3.0", "8.5.0", 1),
        ("2.7.1.post10", "26.1.0", "9.1.0", 1),
        ("2.10.0+git1a2b", "26.0.0", "9.0.0", 0),
        ("2.9.0rc1", "7.3.0", "8.5.0", 1),
        ("2.1.0.post12", "7.0.0", "8.1.RC1", 2),
        ("2.14.0", "latest", "latest", 1),
    ],
)
def test_names_of_a_release(typed, name, cann, caveats):
    release = choose(typed)
    assert (release.name, release.cann, len(release.caveats)) == (name, cann, caveats)
    assert choose(release.asked, release.asked_cann) == release


def test_each_pip_version_names_its_own_release():
    for name, entry in catalogue().torch_npu.items():
        assert {choose(f"{version}+local").name for version in entry.pip} <= {name}


@pytest.mark.parametrize(
    ("torch_version", "name"),
    [("2.7.1+cpu", "26.1.0"), ("2.8.0", "26.0.0"), ("2.9.1", "26.1.0"), ("2.13.0", "latest"), ("3.0.0", None)],
)
def test_the_newest_release_for_a_torch(torch_version, name):
    assert newest_for_torch(torch_version) == name


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--release", "9.9"], "choose from 7.0.0, 7.1.0"),
        (["--release", ""], "unknown release"),
        (["--release", "8.5.0"], "unknown release"),
        (["--cann", "7.3.0"], "8.5.0, 9.0.0, 9.1.0, latest"),
        (["--release", "7.3.0", "--arch", "950"], "does not know ascend950; choose from ascend910, ascend310p"),
        (["--cann", "8.5.0", "--arch", "950"], "take CANN 9.0.0 or later"),
    ],
)
@pytest.mark.parametrize("command", [["dtypes", "Mul"], ["explain", "Abs", "int8[2]"], ["registry", "show", "Mul"]])
def test_a_bad_choice_lists_the_good_ones(command, options, said):
    status, out, err = cli(*command, *options)
    assert (status, out) == (2, "") and said in err


@pytest.mark.parametrize("given", [7.3, ["7.3.0"]])
def test_a_release_is_a_string(given):
    with pytest.raises(od.DispatchError, match="is a string"):
        od.supported_dtypes("Mul", release=given)


def test_each_delta_is_a_listed_overlay():
    for path in FOLDER.glob("*/*"):
        Overlay.model_validate(Document(path).data)
    assert {path.stem for path in FOLDER.glob("cann/*")} <= set(catalogue().cann)
    assert {path.stem for path in FOLDER.glob("torch_npu/*")} <= set(RELEASES)


@pytest.mark.parametrize("release", RELEASES)
def test_stored_overlays_load_under_each_release(release):
    for path in sorted(Path(__file__).parent.glob("stored/*/*.yaml")):
        od.load_registry(path)
    assert od.supported_dtypes("Mul", "lab", release=release)["int64"] == "AiCpu"
    targets = current_target(release=release).on_each_chip()
    assert {target.arch.name for target in targets} == {*catalogue().torch_npu[release].chips, "lab910b"}
    assert all(target.aten.ops for target in targets)


@pytest.mark.parametrize(
    ("op", "arch", "dtype", "by_cann"),
    [
        ("FloorDivide", "910b", "int64", ["AiCpu", "AiCore", "AiCore", "AiCore"]),
        ("Div", "910b", "int32", ["AiCore"] * 4),
        ("Roll", "910b", "int16", [None, None, "AiCore", "AiCore"]),
        ("ForeachNeg", "910b", "int8", [None, None, None, "AiCore"]),
        ("InplacePut", "910b", "int32", ["AiCpu", "AiCore", "AiCore", "AiCore"]),
        ("LogSpace", "910b", "float32", [None, "AiCore", "AiCore", "AiCore"]),
        ("FlashAttentionScore", "910b", "float16", ["AiCore"] * 4),
        ("aclStft", "950", "float32", [None, None, "AiCore"]),
        ("InplaceBitwiseXorTensor", "950", "uint32", [None, "AiCore", "AiCore"]),
    ],
)
def test_dtypes_by_cann(op, arch, dtype, by_cann):
    canns = ["8.5.0", "9.0.0", "9.1.0", "latest"][-len(by_cann) :]
    assert [od.supported_dtypes(op, arch, cann=cann).get(dtype) for cann in canns] == by_cann


@pytest.mark.parametrize(
    ("call", "kernel", "first_cann"),
    [
        (("Index", spec("float32", 4, 3), [spec("int64", 2)]), "IndexCheck", "9.1.0"),
        (("Cat", [spec("float32", 2, 8)] * 40), "ConcatDV2", "9.0.0"),
        (("IndexAdd", spec("int32", 2, 3), 0, spec("int64", 2), spec("int32", 2, 3)), "InplaceScatterAdd", "9.0.0"),
    ],
)
def test_routes_that_came_later(call, kernel, first_cann):
    canns = ["8.5.0", "9.0.0", "9.1.0"]
    for position, cann in enumerate(canns):
        with od.use_arch(cann=cann):
            assert (kernel in launched(*call)) == (position >= canns.index(first_cann))


def test_older_cann_divides_int32_as_float32():
    with od.use_arch(cann="9.0.0"):
        assert launched("Div", spec("int32", 4), spec("int32", 4)) == ["Cast", "Cast", "RealDiv"]
    assert launched("Div", spec("int32", 4), spec("int32", 4)) == ["RealDiv"]


def test_older_cann_has_no_list_for_the_indices_of_a_put():
    x, values = np.zeros(3, "f"), np.ones(1, "f")
    with od.use_arch(cann="9.0.0"):
        executor = od.prepare("IndexPutImpl", x, [np.array([1], "int16")], values)
        assert executor.run().tolist() == [0, 1, 0] and "not known" in executor.caveats[0]
        with pytest.raises(od.DispatchError, match="no kernel indexes by it"):
            od.prepare("IndexPutImpl", x, [values], values)


def test_only_cann_9_0_lacks_the_guard_against_shrinking():
    def caveats(cann, length):
        with od.use_arch(cann=cann):
            return od.prepare("UpsampleLinear1d", spec("float32", 1, 1, length), [10]).caveats

    assert not caveats("8.5.0", 4800) and not caveats("9.1.0", 4800) and not caveats("9.0.0", 500)
    assert "may crash" in caveats("9.0.0", 510)[0]
    with pytest.raises(od.DispatchError, match=r"480-fold.*upgrade to CANN 9\.1\.0"):
        caveats("9.0.0", 4800)


def test_nested_blocks_keep_what_they_leave_out():
    with od.use_arch("310p", release="26.1.0", cann="8.5.0"):
        with od.use_arch("910b"):
            assert chosen() == ("ascend910b", "26.1.0", "8.5.0")
        with od.use_arch(cann="9.0.0"):
            assert chosen() == ("ascend310p", "26.1.0", "9.0.0")
        with od.use_arch("950", release="latest"):
            assert chosen() == ("ascend950", "latest", "latest")
        with pytest.raises(od.DispatchError, match="does not know ascend950"):
            od.execute("Mul", LONGS, LONGS, arch="950")
    assert chosen() == ("ascend910b", "latest", "latest")


def test_a_release_belongs_to_its_thread():
    has_chosen, may_end = threading.Event(), threading.Event()

    def choose_and_wait():
        with od.use_arch(release="7.3.0"):
            has_chosen.set()
            may_end.wait(60)

    thread = threading.Thread(target=choose_and_wait)
    thread.start()
    assert has_chosen.wait(60)
    seen = chosen()
    may_end.set()
    thread.join()
    assert seen == ("ascend910b", "latest", "latest")


def test_a_repeated_call_does_not_outlive_its_release():
    x = np.arange(4, dtype="int16")
    for _ in range(3):
        od.execute("Roll", x, [1], [0])
    with od.use_arch(release="7.3.0"), pytest.raises(od.DispatchError) as refused:
        od.execute("Roll", x, [1], [0])
    assert refused.value.chip_refuses
    assert diagnosis_of(refused.value).accepted_from == "torch_npu 26.1.0 with CANN 9.1.0"


def test_a_launch_on_aicpu_names_the_first_cure():
    with od.use_arch(release="7.2.0"), od.trace() as trace:
        assert od.execute("FloorDivide", LONGS, LONGS).tolist() == [1] * 8
        never_cured = od.prepare("Mul", spec("int16", 2), spec("int16", 2)).launches[0]
    assert "upgrade to torch_npu 26.0.0 with CANN 9.0.0" in trace.launches[0].reason
    assert never_cured.core == "AiCpu" and "upgrade" not in never_cured.reason


@pytest.mark.parametrize(
    ("release", "cann", "later"),
    [
        ("latest", None, []),
        ("26.0.0", None, [("26.1.0", "9.1.0"), ("latest", "latest")]),
        ("26.1.0", "8.5.0", [("26.1.0", "9.0.0"), ("26.1.0", "9.1.0"), ("latest", "latest")]),
        ("7.3.0", "9.1.0", [("26.0.0", "9.1.0"), ("26.1.0", "9.1.0"), ("latest", "latest")]),
    ],
)
def test_no_upgrade_goes_back(release, cann, later):
    targets = current_target("310p", release, cann).later_releases()
    assert [(target.release.name, target.release.cann) for target in targets] == later


def test_overlays_and_own_ops_win_whenever_they_come(tmp_path):
    assert od.supported_dtypes("FloorDivide", cann="8.5.0")["int64"] == "AiCpu"
    with od.use_arch(cann="8.5.0"):
        load(tmp_path, "kernels: {FloorDiv: {aicore: {910b: +int64}}}")
        (tmp_path / "mine.yaml").unlink()
        od.custom_op("LogSpace", shape=lambda x: x)(lambda x, out: out.fill(7))
        assert od.supported_dtypes("FloorDivide")["int64"] == "AiCore"
        assert od.execute("LogSpace", np.ones(2, "f")).tolist() == [7, 7]
    assert od.supported_dtypes("LogSpace", release="7.1.0")["float32"] == "AiCore"


def test_an_overlay_may_remove_what_a_release_lacks_already(tmp_path):
    load(tmp_path, "aten: {ops: {none: nanmean.out erf}, lists: {kept_whole: -nanmean.out}}")
    assert not {"nanmean.out", "erf"} & set(current_target(release="26.0.0").aten.ops)


def test_an_overlay_may_bring_back_a_missing_op(tmp_path):
    load(tmp_path, "ops: {LogSpace: {missing_on: none}}")
    assert od.supported_dtypes("LogSpace", cann="8.5.0") == od.supported_dtypes("LogSpace") != {}


def test_an_overlay_chip_follows_the_one_that_it_extends(tmp_path):
    load(tmp_path, "architectures: {lab: {extends: 910b}, next: {extends: 950}}")
    status, out, _ = cli("dtypes", "FloorDivide", "--release", "7.3.0", "--json")
    by_chip = json.loads(out)["FloorDivide"]
    assert list(by_chip) == [*ARCHS[:4], "lab"] and by_chip["lab"]["int64"] == "AiCpu"
    assert (status, cli("dtypes", "--release", "7.3.0", "--arch", "next")[0]) == (0, 2)


def test_what_has_no_source_says_so():
    plan = json.loads(cli("explain", "Abs", "float32[2]", "--release", "7.2.0", "--json")[1])
    assert (plan["release"], plan["cann"]) == ("7.2.0", "8.3.RC1") and "CANN 8.5.0" in plan["caveats"][0]
    assert "CANN 8.5.0" in cli("dtypes", "Abs", "--cann", "8.2.rc1")[2]
    assert "no public source of this op" in cli("dtypes", "GroupedMatmul", "--release", "26.1.0")[2]
    assert cli("dtypes", "Abs", "--release", "26.1.0")[2] == ""


def test_run_takes_a_release(tmp_path):
    np.save(tmp_path / "x.npy", LONGS)
    status, out, err = cli("run", "FloorDivide", tmp_path / "x.npy", tmp_path / "x.npy", "--release", "7.2.0")
    assert status == 0 and "AiCpu" in out and "8.3.RC1" in err


def test_the_list_of_releases():
    listed = json.loads(cli("releases", "--json")[1])
    assert list(listed) == RELEASES and listed["7.3.0"]["cann"] == "8.5.0"
    assert "2.7.1.post2" in cli("releases")[1]


def test_the_default_reads_nothing_of_releases():
    script = """
import sys, opdispatch as od, opdispatch.cli
od.supported_dtypes("Mul")
print("opdispatch.registry.releases.catalogue" in sys.modules)
od.supported_dtypes("Mul", release="2.7.1.post2")
print("packaging.version" in sys.modules)
"""
    assert python("-c", script).stdout.split() == ["False", "False"]
