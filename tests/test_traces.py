"""Saving, showing, exporting, importing and comparing traces."""

import csv
import json
import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import cli, sample

import opdispatch as od
from opdispatch import registry
from opdispatch.traces import diff
from opdispatch.traces.model import Transfer

HOSTILE = '=cmd|"x"\x1b[2J[bold]</script><img src=x>_a'
PROFILE = '''\
Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes,Input Data Types,Output Shapes,Output Data Types
1,aclnnMul_TransposeAiCore_Transpose,Transpose,AI_VECTOR_CORE,1764246877073569.640\t,2.500,"""3,4;2""",FLOAT16;INT64,"""4,3""",FLOAT16
1,aclnnMul_MulAiCore_MemSet,MemSet,AI_VECTOR_CORE,1764246877073573.000\t,1.000,N/A,N/A,N/A,N/A
1,hcom_allReduce__1_0_1,hcom_allReduce_,COMMUNICATION,1764246877073574.000\t,90.000,N/A,N/A,N/A,N/A
1,aclnnMul_MulAiCpu_Mul,Mul,AI_CPU,1764246877073580.641\t,1892.920,"""4,3;;""",DT_BF16;DOUBLE;DT_UNDEFINED,"""4,3""",DOUBLE
'''  # noqa: E501


def recorded(arch="910b"):
    with od.trace() as trace, od.use_arch(arch):
        od.execute("Mul", sample((3, 4), "float16").T, sample((4, 3), "float64"))
        od.execute("InplaceAdd", sample((2, 1)), 2.0)
        od.execute("AsStrided", sample((6,), "float64"), (2, 2), (1, 2))
    return trace


@pytest.fixture
def saved(tmp_path):
    recorded().save(tmp_path / "run.json")
    return tmp_path / "run.json"


def imported(tmp_path, text):
    (tmp_path / "profile.csv").write_text(text, newline="")
    status, out, err = cli("trace", "import", tmp_path / "profile.csv", "-o", tmp_path / "real.json")
    return (od.Trace.load(tmp_path / "real.json"), out) if status == 0 else (status, err)


def test_a_saved_trace_loads_whole(tmp_path):
    (trace := recorded()).save(tmp_path / "run.json")
    assert od.Trace.load(tmp_path / "run.json").launches == trace.launches
    content = json.loads((tmp_path / "run.json").read_text())
    assert (content["version"], content["clock"]) == (1, "host")
    assert {"op", "kernel", "core", "arch", "group", "duration_ns"} <= content["launches"][0].keys()


def test_tables_for_a_terminal_and_a_notebook():
    trace, executor = recorded(), od.prepare("Mul", sample((3, 4)).T, 2)
    assert all(word in str(trace) for word in ("Transpose (hidden)", "AiCpu", "float16[3,4].T", "host time"))
    assert trace._repr_html_().count("<tr>") == 1 + len(trace.launches)
    assert executor._repr_html_().count("<tr>") == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b'{"version": 1, "clock": "host", "launches": [{"op": "Mul"', "not a complete trace"),
        (b'{"version": 2, "launches": {}}', "version 2"),
        (b'{"traceEvents": []}', "not a complete trace"),
        (
            b'{"version": 1, "clock": "host", "launches": [{"op": "A", "kernel": "A", "core": "GPU"}]}',
            "launches.0.core",
        ),
        (b"\x93NUMPY\x01\x00", "not text"),
        (b"[" * 100_000, "recursion limit"),
        (b'{"version": "1", "clock": "host", "launches": []}', "not a number"),
        (b"a,b\n1,2\n", "Invalid JSON"),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_one_message(tmp_path, content, message):
    (tmp_path / "run.json").write_bytes(content)
    status, _, err = cli("trace", "show", tmp_path / "run.json")
    assert status == 2 and message in err and err.count("\n") == 1


@pytest.mark.parametrize("command", ["show {0}", "export {0} --format chrome -o out.json", "diff {0} {0}"])
@pytest.mark.parametrize("text", [PROFILE, "\ufeffMy run\r\n" + PROFILE.replace(",", "\t")], ids=["plain", "resaved"])
def test_a_profile_in_place_of_a_trace_points_at_import(tmp_path, monkeypatch, command, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "details.csv").write_bytes(text.encode())
    status, _, err = cli("trace", *command.format("details.csv").split())
    assert status == 2 and "details.csv is a profiler's CSV" in err and "trace import" in err
    assert err.count("\n") == 1 and not (tmp_path / "out.json").exists()


def test_a_failed_save_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(AttributeError):
        od.Trace([*recorded().launches, None]).save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_show_sums_up_and_filters(saved):
    launches = od.Trace.load(saved).launches
    share = sum(x.nbytes for x in launches if x.hidden) / sum(x.nbytes for x in launches)
    out = cli("trace", "show", saved)[1]
    assert f"Hidden copies move {share:.1%}" in out and "say nothing of the chip's speed" in out
    lines = cli("trace", "show", saved, "--list", "--core", "aicpu", "--op", "aclnnMul", "--arch", "A2")[1].splitlines()
    assert [line.split()[3] for line in lines[1:]] == ["Cast", "Mul"]


def test_chrome_calls_enclose_their_launches(saved, tmp_path):
    cli("trace", "export", saved, "--format", "chrome", "-o", tmp_path / "chrome.json")
    title, *events = json.loads((tmp_path / "chrome.json").read_text())["traceEvents"]
    assert "host time" in title["args"]["name"]
    assert [event["name"] for event in events[:4]] == ["aclnnMul", "Transpose", "Cast", "Mul"]
    for event in events:
        if event["cat"] == "L2":
            call = event
        assert call["ts"] <= event["ts"] and event["ts"] + event["dur"] <= call["ts"] + call["dur"] + 1e-6


def test_csv_keeps_ops_kernels_cores_shapes_and_dtypes(tmp_path):
    trace = recorded()
    with od.trace() as more:
        od.execute("InplaceAdd", sample((2,), "bfloat16"), sample((2,), "bfloat16"))
        od.execute("Mul", sample((2,), "bool"), np.ones(2, "complex64"), api="aclop")
    trace.launches += [
        *more.launches,
        od.Launch(HOSTILE, HOSTILE, None),
        od.Launch(None, "-X", "AiCpu"),
        od.Launch("A", None, None),
    ]
    trace.save(tmp_path / "run.json")
    cli("trace", "export", tmp_path / "run.json", "--format", "csv", "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").open(newline="")))
    assert (
        rows[0].items()
        >= {"Name": "aclnnMul_TransposeAiCore_Transpose", "Input Shapes": '"4,3"', "Duration(us)": "N/A"}.items()
    )
    assert not any(cell.startswith(("=", "-")) for row in rows for cell in row.values())

    def essentials(trace):
        return [
            (x.op, x.kernel, x.core, [[(y.shape, y.dtype) for y in side] for side in (x.inputs, x.outputs)])
            for x in trace.launches
        ]

    again, _ = imported(tmp_path, (tmp_path / "out.csv").read_text())
    assert essentials(again) == essentials(trace) and again.clock == "host"
    for arguments in (
        ["show", tmp_path / "run.json"],
        ["diff", tmp_path / "run.json", tmp_path / "real.json", "--list"],
    ):
        assert "\x1b" not in cli("trace", *arguments)[1]


def test_a_profile_imports_with_the_chip_s_times(tmp_path):
    trace, out = imported(tmp_path, PROFILE)
    assert "Imported 3 launches, and skipped 1 communication row" in out and trace.clock == "chip"
    last = trace.launches[-1]
    assert (last.op, last.core, last.start_ns, last.duration_ns) == ("Mul", "AiCpu", 11_001, 1_892_920)
    assert [str(spec) for spec in last.inputs] == ["bfloat16[4,3]", "float64[]"]
    assert [(x.call, x.hidden) for x in trace.launches] == [(0, True), (0, False), (0, False)]


def test_level0_and_op_summary_spellings(tmp_path):
    names = ["trans_TransData_0", "Conv2D1", "AxpyV212", "aclnnMm_MatMulCommon_MatMulV2"]
    trace, _ = imported(
        tmp_path, "Op Name,OP Type,Task Type,Task Duration(us)\n" + "".join(f"{x},N/A,N/A,1\n" for x in names)
    )
    assert [(x.op, x.kernel) for x in trace.launches] == [
        (None, "TransData"),
        (None, "Conv2D"),
        (None, "AxpyV2"),
        ("Mm", "MatMulV2"),
    ]


def test_a_profile_that_a_spreadsheet_saved(tmp_path):
    clean, _ = imported(tmp_path, PROFILE)
    rows = [[cell.replace(".", ",") for cell in row] for row in csv.reader(PROFILE.splitlines())]
    german = "\ufeffMy profile\r\n\r\n" + "".join(
        ";".join('"' + x.replace('"', '""') + '"' for x in row) + "\r\n" for row in rows
    )
    assert imported(tmp_path, german + ";;;\r\n")[0].launches == clean.launches
    rounded, out = imported(tmp_path, PROFILE.replace("1764246877073569.640\t", "1.76425E+15"))
    assert "spreadsheet has rounded" in out and rounded.launches == [replace(x, start_ns=None) for x in clean.launches]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROFILE[:-20], "profile.csv:5"),
        (PROFILE.replace("1892.920", '"1,892"'), "thousands separator"),
        (PROFILE.replace('"""4,3""",DOUBLE', "4.3,DOUBLE"), "saved as text"),
        (PROFILE.replace("AI_CPU", "GPU"), "not one of AI_CORE"),
        ("a,b\n1,2\n", "not a profiler's CSV"),
    ],
    ids=range(5),
)
def test_a_damaged_profile_names_the_cause(tmp_path, text, message):
    status, err = imported(tmp_path, text)
    assert status == 2 and message in err


def changes(first, second):
    return [(x.kind, (x.before or x.after).kernel) for x in diff.compare(first, second, registry.current()).changes]


def test_two_architectures(saved, tmp_path):
    assert ("moved", "Mul") in changes(recorded(), recorded("950")) and not changes(recorded(), recorded())
    with od.trace() as old:
        od.execute("AsStrided", sample((6,), "bfloat16"), (2, 2), (1, 2), arch="910")
    with od.trace() as new:
        od.execute("AsStrided", sample((6,), "bfloat16"), (2, 2), (1, 2))
        od.execute("Neg", sample((2,)))
    assert changes(old, new) == [("moved", "ViewCopy"), ("added", "Neg")]


def test_a_prediction_against_a_real_profile(saved, tmp_path):
    imported(tmp_path, PROFILE)
    out = cli("trace", "diff", saved, tmp_path / "real.json")[1]
    assert out.startswith("Agreement: 33.3% (2 the same, 1 added, 3 dropped), over all") and "Set aside" not in out
    imported(tmp_path, PROFILE.replace("MemSet", "Novelty"))
    first, second, third, *_ = cli("trace", "diff", saved, tmp_path / "real.json")[1].splitlines()
    assert "33.3%" in first and "1 launch of Novelty" in second and "40.0%" in third


def test_long_traces_align():
    rng = random.Random(0)
    first = [od.Launch(name, name, "AiCore") for name in rng.choices(["Mul", "Add", "Neg", "Exp"], k=3000)]
    second = [x for at, x in enumerate(first) if at % 100 != 50]
    second[1000:1000] = [od.Launch("Sort", "Sort", "AiCpu")] * 500
    kinds = [kind for kind, _ in changes(od.Trace(first), od.Trace(second))]
    assert (kinds.count("dropped"), kinds.count("added")) == (30, 500)


def test_a_move_is_found_between_a_dropped_and_an_added_launch():
    first = [od.Launch("Mul", "Mul", "AiCore"), od.Launch("Add", "Add", "AiCpu")]
    second = [od.Launch("Add", "Add", "AiCore"), od.Launch("Sub", "Sub", "AiCore")]
    assert changes(od.Trace(first), od.Trace(second)) == [("dropped", "Mul"), ("moved", "Add"), ("added", "Sub")]


def test_what_a_profile_lacks_does_not_read_as_fine(tmp_path):
    rows = "trans_Cast_5,N/A,N/A,1764246877073570.00,1\nMul81,N/A,N/A,1764246877073580.00,1\n"
    trace, out = imported(tmp_path, "Name,Type,Accelerator Core,Start Time(us),Duration(us)\n" + rows)
    assert "spreadsheet has rounded" in out
    for format in ("html", "csv"):
        cli("trace", "export", tmp_path / "real.json", "--format", format, "-o", tmp_path / format)
    assert "the core of 2 launches is not known" in (tmp_path / "html").read_text()
    assert imported(tmp_path, (tmp_path / "csv").read_text())[0].launches == trace.launches
    imported(tmp_path, PROFILE)
    assert "leaves out 1 launch with no shapes" in cli("trace", "show", tmp_path / "real.json")[1]


def test_saving_again_keeps_a_file_s_permissions(saved):
    saved.chmod(0o600)
    mode = saved.stat().st_mode
    recorded().save(saved)
    assert saved.stat().st_mode == mode


def with_attributes_and_a_format():
    packed = od.TensorSpec((2, 1, 16, 16), "float16", format="FRACTAL_NZ")
    attributes = (("groups", 2), ("stride", (1, 2)), ("training", True), ("eps", 1.0), ("mode", "same"))
    launch = od.Launch("Convolution", "Conv2D", "AiCore", (packed, od.TensorSpec((3,), "float16")), (packed,))
    return od.Trace([replace(launch, attributes=attributes), od.Launch("Neg", "Neg", "AiCore")])


def test_attributes_and_formats_are_saved_only_where_there_are_some(tmp_path):
    trace, path = with_attributes_and_a_format(), tmp_path / "run.json"
    trace.save(path)
    first, second = json.loads(path.read_text())["launches"]
    assert first["attributes"] == {"groups": 2, "stride": [1, 2], "training": True, "eps": 1.0, "mode": "same"}
    assert first["inputs"] == ["float16[2,1,16,16]:FRACTAL_NZ", "float16[3]"]
    assert first.keys() - second.keys() == {"attributes"}
    loaded = od.Trace.load(path).launches
    assert loaded == trace.launches
    assert [type(value) for _, value in loaded[0].attributes] == [int, tuple, bool, float, str]


def test_transfers_are_shown(tmp_path):
    path = tmp_path / "run.json"
    od.Trace(transfers=[Transfer("cuda:0", "cpu", 6, 0), Transfer("cpu", "cuda:0", 4, 0)]).save(path)
    assert "2 transfers between host and GPU" in cli("trace", "show", path)[1]
    assert "transfer before #1: 6 bytes from cuda:0 to cpu" in cli("trace", "show", path, "--list")[1]


def test_attributes_and_formats_are_shown(tmp_path, saved):
    path, out = tmp_path / "conv.json", tmp_path / "out"
    with_attributes_and_a_format().save(path)
    listed = cli("trace", "show", path, "--list")[1]
    assert "groups=2 stride=[1,2] training=true eps=1.0 mode=same" in listed and ":FRACTAL_NZ" in listed
    assert "attributes" not in cli("trace", "show", saved, "--list")[1]
    for format, shown in {"chrome": '"groups=2"', "html": "groups=2 stride=[1,2]", "csv": "FRACTAL_NZ;ND"}.items():
        assert cli("trace", "export", path, "--format", format, "-o", out)[0] == 0
        assert shown in out.read_text() and "FRACTAL_NZ" in out.read_text()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"attributes": [["groups", 2]]}, "launches.0.attributes: Input should be an object"),
        ({"attributes": {"groups": None}}, "the attribute 'groups' is null, not a number"),
        ({"attributes": {"stride": [1, 2.5]}}, "the attribute 'stride' is [1, 2.5], not"),
        ({"inputs": ["float16[4]:"]}, "a tensor is written like"),
    ],
)
def test_a_bad_attribute_or_format_is_named(tmp_path, bad, message):
    launch = {"op": "Mul", "kernel": "Mul", "core": None, **bad}
    (tmp_path / "bad.json").write_text(json.dumps({"version": 1, "clock": "host", "launches": [launch]}))
    status, _, err = cli("trace", "show", tmp_path / "bad.json")
    assert status == 2 and message in err


def test_a_format_that_could_not_be_loaded_is_not_saved(tmp_path):
    launch = od.Launch("Neg", "Neg", None, (od.TensorSpec((1,), "float16", format="two words"),))
    with pytest.raises(od.DispatchError, match="storage format is one word"):
        od.Trace([launch]).save(tmp_path / "run.json")


def test_an_import_follows_the_registry_in_force(tmp_path):
    assert imported(tmp_path, PROFILE)[0].launches[0].hidden
    (tmp_path / "overlay.yaml").write_text("ops:\n  Mul: {rules: {is_copy: true}}\n")
    od.load_registry(tmp_path / "overlay.yaml")
    assert not imported(tmp_path, PROFILE)[0].launches[0].hidden


def test_trace_commands_take_cann_s_names_for_chips(saved, tmp_path):
    assert "ascend910b: " in cli("trace", "show", saved, "--arch", "DAV_2201")[1]
    assert "No launches." in cli("trace", "show", saved, "--arch", "dav_3510")[1]
    (tmp_path / "profile.csv").write_text(PROFILE)
    cli("trace", "import", tmp_path / "profile.csv", "-o", tmp_path / "real.json", "--arch", "DAV_2002")
    assert {launch.arch for launch in od.Trace.load(tmp_path / "real.json").launches} == {"ascend310p"}
