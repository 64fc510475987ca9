"""The time model, its overlays and its refit."""

import json
import re

import pytest
from helpers import cli

import opdispatch as od
from opdispatch import registry
from opdispatch.checking.release_choice import choose
from opdispatch.core.specs import Launch, parse_spec
from opdispatch.output.text import estimate_text
from opdispatch.timing.model import time_model

HEADER = "profile,kernel,core,input_shapes,input_dtypes,output_shapes,output_dtypes,count,median_us\n"


def launch(kernel, inputs, outputs="", core="AiCore", **fields):
    inputs, outputs = (tuple(map(parse_spec, side.split())) for side in (inputs, outputs))
    return Launch(None, kernel, core, inputs, outputs, **fields)


def estimate(*arguments, soc="910B3", **fields):
    return time_model(registry.current(), "910b", soc).estimate_ns(launch(*arguments, **fields))


def test_a_large_stream_is_bound_by_the_variants_memory():
    spec = "float32[250000000]"
    assert 2e9 / 1600 < estimate("Abs", spec, spec) < 2e9 / 1000
    assert estimate("Abs", spec, spec, soc="910B4") == pytest.approx(2 * estimate("Abs", spec, spec), rel=0.02)


@pytest.mark.parametrize(
    "inputs, outputs",
    [
        ("float16[4096,8192] float16[8192,2048]", "float16[4096,2048]"),
        ("float16[8192,4096] float16[2048,8192]", "float16[4096,2048]"),
        ("float16[2,2048,8192] float16[8192,2048]", "float16[2,2048,2048]"),
        ("float16[512,256,16,16]:FRACTAL_NZ float16[128,512,16,16]:FRACTAL_NZ", "float16[128,256,16,16]:FRACTAL_NZ"),
    ],
)
def test_a_large_product_is_bound_by_the_cube_in_any_layout(inputs, outputs):
    at_peak = 2 * 4096 * 8192 * 2048 / 295e3
    assert at_peak < estimate("MatMulV2", inputs, outputs) < 1.4 * at_peak


def test_a_convolution_takes_the_same_in_either_format_and_in_its_gradients():
    x, w, y = "float16[32,256,28,28]", "float16[512,256,3,3]", "float16[32,512,28,28]"
    blocked = "float16[32,16,28,28,16]:NC1HWC0 float16[144,32,16,16]:FRACTAL_Z", "float16[32,32,28,28,16]:NC1HWC0"
    forward = estimate("Conv2D", f"{x} {w}", y)
    assert forward == estimate("Conv2D", *blocked)
    assert forward == pytest.approx(estimate("Conv2DBackpropInput", f"int32[4] {w} {y}", x), rel=0.01)
    assert forward == pytest.approx(estimate("Conv2DBackpropFilter", f"{x} int32[4] {y}", w), rel=0.01)


def test_indexing_costs_what_it_touches():
    def put(table, **fields):
        return estimate("IndexPutV2", f"{table} float32[4096] int64[4096]", table, **fields)

    assert put("float32[1000000000]") == put("float32[100000]") < put("float32[100000]", core="AiCpu")


def test_short_rows_cost_as_much_as_full_ones():
    short, long = "float16[1048576,2]", "float16[2048,1024]"
    assert estimate("RmsNorm", short, short) > 20 * estimate("RmsNorm", long, long)


def test_what_is_not_known_gets_no_estimate():
    assert estimate("Mystery", "float32[8]", "float32[8]") is None
    assert estimate("Mul", "") is None
    assert estimate("MatMulV2", "float32[8,8]") is None
    assert time_model(registry.current(), "310p") is None


def test_every_kernel_that_runs_here_has_a_class():
    facts = registry.current()
    assert [name for name in facts.kernels if facts.timing().class_of(name) == "unknown"] == []


def test_estimates_are_shown_to_two_figures():
    assert [estimate_text(ns) for ns in (1549, 123_456, 999_999, 2.56e9)] == ["1.5 us", "120 us", "1 ms", "2.6 s"]


def explained(*options):
    status, out, err = cli("explain", "Abs", "float32[4096,4096].T", "--json", *options)
    return json.loads(out) if status == 0 else (status, err)


@pytest.mark.parametrize(
    "options, soc",
    [("", "910B3"), ("--arch 910B4", "910B4"), ("--arch A2 --soc ascend910b1", "910B1"), ("--soc 310P3", None)],
)
def test_explain_picks_the_variant(options, soc):
    plan = explained(*options.split())
    assert plan["soc"] == soc
    assert {(x["estimate_ns"] is None, x["duration_ns"]) for x in plan["launches"]} == {(soc is None, None)}


@pytest.mark.parametrize("options", ["--arch 950 --soc 910B3", "--arch 910B4 --soc 910B3", "--soc 910B9"])
def test_a_soc_that_does_not_fit_is_an_error(options):
    status, err = explained(*options.split())
    assert status == 2 and "soc" in err


def test_trace_estimate_keeps_the_measured_times(tmp_path):
    known = launch("Abs", "float32[8]", "float32[8]", duration_ns=7)
    launches = [known, launch("Mystery", "float32[8]"), launch("Abs", "float32[8]", arch="ascend950")]
    od.Trace(launches, "chip").save(tmp_path / "in.json")
    assert cli("trace", "estimate", tmp_path / "in.json", "--soc", "910B3", "-o", tmp_path / "out.json")[0] == 0
    written = json.loads((tmp_path / "out.json").read_text())["launches"]
    assert [x["estimate_ns"] for x in written] == [estimate("Abs", "float32[8]", "float32[8]"), None, None]
    assert [x["duration_ns"] for x in written] == [7, None, None]
    assert "estimated kernel time on 910B3, without gaps" in cli("trace", "show", tmp_path / "out.json")[1]
    for format in ("chrome", "html"):
        cli("trace", "export", tmp_path / "out.json", "--format", format, "-o", tmp_path / format)
        assert "estimated kernel time on 910B3, without gaps" in (tmp_path / format).read_text(encoding="utf-8")


def test_an_overlay_adds_a_variant_and_classes_a_kernel(tmp_path):
    (tmp_path / "chip.yaml").write_text(
        "timing:\n"
        "  socs: {950PR: {arch: 950, cube_tflops: 400, memory_gb_s: 1600, cache_mb: 128}}\n"
        "  default_socs: {950: 950PR}\n"
        "  classes: {memset: {floor_us: 2.5}}\n"
        "  kernels: {memset: My*}\n"
    )
    od.load_registry(tmp_path / "chip.yaml")
    assert time_model(registry.current(), "950").estimate_ns(launch("Mystery", "")) == 2500


@pytest.mark.parametrize(
    "line", ["classes: {fill: {passes: -1}}", "classes: {fil: {passes: 1}}", "kernels: {fil: X}", "socs: {X: {}}"]
)
def test_a_bad_overlay_is_refused_with_its_line(tmp_path, line):
    (tmp_path / "chip.yaml").write_text(f"timing:\n  {line}\n")
    with pytest.raises(od.DispatchError, match=r"chip\.yaml:2: timing\."):
        od.load_registry(tmp_path / "chip.yaml")


def table_rows(profile, slowdown, sizes):
    times = {size: slowdown * estimate("Abs", f"float32[{size}]", f"float32[{size}]") / 1e3 for size in sizes}
    return "".join(f"{profile},Abs,AI_VECTOR_CORE,{n},FLOAT,{n},FLOAT,1,{time}\n" for n, time in times.items())


def calibrated(folder, rows):
    (folder / "times.csv").write_text(HEADER + rows)
    status, out, err = cli("trace", "calibrate", folder / "times.csv", "-o", folder / "chip.yaml")
    assert status == 0, err
    return out


@pytest.mark.parametrize("sizes, least, most", [([2**n for n in range(4, 30)], 2.7, 3.3), ([16], 1.1, 2)])
def test_a_refit_follows_much_data_and_resists_little(tmp_path, sizes, least, most):
    before = estimate("Abs", "float32[16]", "float32[16]")
    calibrated(tmp_path, table_rows("mine_910b3", 3, sizes))
    od.load_registry(tmp_path / "chip.yaml")
    assert least < estimate("Abs", "float32[16]", "float32[16]") / before < most


def test_a_held_out_error_owes_nothing_to_its_profile_or_to_the_constants_in_force(tmp_path):
    def held_out_errors():
        return re.findall(r"([\d.]+)x, total \d+%$", calibrated(tmp_path, rows), re.MULTILINE)

    sizes = [2**n for n in range(4, 30)]
    rows = table_rows("usual", 1, sizes) + table_rows("slow", 4, sizes)
    errors = held_out_errors()
    assert [float(error) for error in errors] == pytest.approx([4, 4], rel=0.1)
    od.load_registry((tmp_path / "chip.yaml").rename(tmp_path / "in_force.yaml"))
    assert held_out_errors() == errors


@pytest.mark.parametrize("row", ["p,Abs,AI_CORE,8,FLOAT,8,FLOAT,1,nan", "p,Abs,AI_CORE,8,FLOAT", "p,Abs,GPU,,,,,1,2"])
def test_a_bad_row_is_refused(tmp_path, row):
    (tmp_path / "times.csv").write_text(HEADER + row)
    status, _, err = cli("trace", "calibrate", tmp_path / "times.csv", "-o", tmp_path / "chip.yaml")
    assert status == 2 and "row 1" in err and not (tmp_path / "chip.yaml").exists()


@pytest.mark.parametrize("shape", ["1024,4,64,64", "1024,64,4,64", "1024,64,256", "64,1024,256"])
def test_attention_does_not_take_a_large_batch_for_the_sequence(shape):
    def attention(shape, batch):
        qkv, statistics = f"float16[{shape}] ", f"float32[{batch},4,{65536 // batch},8] "
        return estimate("FlashAttentionScore", 3 * qkv, 2 * statistics + qkv)

    assert 3 * attention(shape, 1024) < attention("64,4,1024,64", 64)


@pytest.mark.parametrize(
    "kernel, time_class",
    [
        ("MatmulReduceScatterV2", "matmul"),
        ("GemmaRmsNorm", "norm"),
        ("MoeComputeExpertTokens", "slice"),
        ("MoeGatingTopKSoftmax", "norm"),
        ("triton_poi_fused_add_0", "elementwise"),
    ],
)
def test_kernels_of_other_jobs_are_classed(kernel, time_class):
    assert registry.current().timing().class_of(kernel) == time_class


def test_communication_on_a_compute_core_is_no_launch(tmp_path):
    names = ["allreduceAicpuKernel", "HcomReduceScatter", "aclnnSort_SortAiCpu_Sort"]
    (tmp_path / "p.csv").write_text("Name,Accelerator Core,Duration(us)\n" + "".join(f"{x},AI_CPU,9\n" for x in names))
    assert "skipped 2 communication rows" in cli("trace", "import", tmp_path / "p.csv", "-o", tmp_path / "p.json")[1]


def test_a_diff_refuses_an_unknown_soc_that_it_would_not_use(tmp_path):
    od.Trace([]).save(path := tmp_path / "t.json")
    status, _, err = cli("trace", "diff", path, path, "--soc", "910B9")
    assert status == 2 and "unknown soc" in err


def test_use_arch_keeps_the_variant():
    with od.use_arch("910B4") as name, od.use_arch(release="latest"):
        assert (name, choose(None, "latest", None).soc) == ("ascend910b", "910B4")
