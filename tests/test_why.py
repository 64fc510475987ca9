"""`opdispatch why`, on logs written for these tests."""

import io
import itertools
import json
import sys

import pytest
from helpers import cli, python

import opdispatch as od
from opdispatch.core.dtypes import chip_name
from opdispatch.logs import passages
from opdispatch.logs.causes import explained
from opdispatch.logs.reading import read_log
from opdispatch.logs.sieve import Sieve
from opdispatch.registry.log_forms import LogForms, log_forms
from opdispatch.registry.scope import current_target

TRACEBACK = """Traceback (most recent call last):
  File "/home/li/train.py", line 80, in <module>
    main()
  File "/home/li/net.py", line 12, in forward
    y = step(x)
  File "/usr/lib/python3.10/site-packages/torch/nn/functional.py", line 2233, in step
    return torch.step(x)
RuntimeError: """
TRAILER = "[ERROR] 2025-03-04-10:11:12 (PID:4242, Device:0, RankID:-1) ERR00100 PTA call acl api failed"
STAMP = "[PID: 4242] 2025-03-04-10:11:12.123.456"
NOT_DOUBLE = "self not implemented for DT_DOUBLE, should be in dtype support list [DT_FLOAT16,DT_FLOAT,]."


def old(op, cause):
    return f"call aclnn{op} failed, detail:{cause}\n{TRAILER}"


def new(op, code, cause=""):
    head = f"run:build/Kernel.cpp:31 NPU function error: call aclnn{op} failed, error code is {code}"
    return f"{head}\n{TRAILER}\n{cause}"


def refused(op, cause):
    return new(op, 161002, f"{STAMP} AclNN_Parameter_Error(EZ1001): {cause}")


def synchronised(code):
    return f"sync:NPUStream.cpp:9 NPU function error: AclrtSynchronizeStreamWithTimeout(stream), error code is {code}"


LATE = """The Inner error is reported as above, and the current working operator name is aclnnIndex.
Since the operator is called asynchronously, the stacktrace may be inaccurate. Set ASCEND_LAUNCH_BLOCKING=1."""
SOCKET = (
    f"wait:Group.cpp:7 OPS function error: HcclAllreduce, error code is 9\nEI0006: {STAMP} Getting socket times out."
)
FALLBACK = (
    "[W VariableFallbackKernel.cpp:51] Warning: CAUTION: The operator 'aten::linalg_eig' is not currently supported "
    "on the NPU backend and will fall back to run on the CPU."
)
MEMORY = (
    "NPU out of memory. Tried to allocate 2.00 GiB (NPU 0; 60.97 GiB total capacity; 58.1 GiB already allocated; "
    "58.1 GiB current active; 1.2 GiB free; 59 GiB reserved in total by PyTorch)"
)
MIXED = "Expected both tensors to have same dtype, but found self DT_FLOAT16 and mat2 DT_FLOAT"
NO_INPUT = (
    "EZ9999: Io input dtype or format is not supported, get io input info is x(DT_INT16, ND) but supported list is:"
)
TILING = f"E89999: Inner Error!\nE89999: {STAMP} op[Conv3D], the stride is too large[FUNC:Check][FILE:t.cc][LINE:4]"
LAUNCH = "EZ9999: Inner Error!\nEZ9999: head size is odd\n  Tiling failed\n  launch failed for Rotary, errno:561103."
ACLOP = "run:Op.cpp:3 OPS function error: Conv2D, error code is 500002\n"
UNSUPPORTED = f"EZ3002: {STAMP} Optype [Conv2D] of Ops kernel [AIcoreEngine] is unsupported. Reason: no int8."
NO_BINARY = "EZ9999: Inner Error!\nEZ9999: Op Cast does not has any binary.\n  launch failed for Cast, errno:561000."
NOT_IN_CANN = "aclnnRmsNorm or aclnnRmsNormGetWorkspaceSize not in libopapi.so, or libopapi.so not found."
COPY = "AclNN_Runtime_Error(EZ9903): aclrtMemcpyAsync workspace input failed: 507035"
FAULT = "EZ9999: Inner Error!\n  Aicore kernel execute failed, fault kernel_name=GatherV2_9ab3_high_performance_1, id=3"

# The log; the op, dtype and status of its one cause; words of its message; and the user's line.
ROWS = [
    (old("Gelu", f"EZ1001: {STAMP} {NOT_DOUBLE}"), "Gelu", "float64", None, "not take this dtype", 12),
    (old("Cat", "EZ1001: dim 3 is out of range."), "Cat", None, None, "dim 3 is out of range", 12),
    (refused("Gelu", f"Tensor {NOT_DOUBLE}"), "Gelu", "float64", 161002, "not take this dtype", 12),
    (refused("Gelu", f"The param {NOT_DOUBLE}"), "Gelu", "float64", 161002, "is not allowed", 12),
    (refused("Mm", MIXED), "Mm", "float16", 161002, "float16 and float32", 12),
    (new("Abs", 561103, NO_INPUT), "Abs", "int16", 561103, "dtype or format", 12),
    ("Current operator aclnnRoll do not support internal format.", "Roll", None, None, "private format", 12),
    (refused("Mm", "Not support mat2 n = 1 or k = 1 when format is FRACTAL_NZ"), "Mm", None, 161002, "private", 12),
    (refused("Mm", "Not supported mat2 n = 1 or k = 1 when format is FRACTAL_NZ"), "Mm", None, 161002, "private", 12),
    (old("Convolution", TILING), "Convolution", None, None, "the stride is too large", 12),
    (new("Rope", 561103, LAUNCH), "Rope", None, 561103, "head size is odd", 12),
    (ACLOP + f"E40021: {STAMP} Failed to compile Op [Conv2D4].", "Conv2D", None, 500002, "aclop path", 12),
    (ACLOP + UNSUPPORTED, "Conv2D", None, 500002, "has no kernel", 12),
    (old("InplaceCopy", NO_BINARY), "InplaceCopy", None, 561000, "kernels package", 12),
    (NOT_IN_CANN, "RmsNorm", None, None, "lacks this op", 12),
    (FALLBACK, "aten::linalg_eig", None, None, "on the host", None),
    ("kernel [ArgSort] can not support dtype int32 or int64 on AiCore", "Sort", None, None, "AiCpu", None),
    ("HCCL allreduce: Unsupported data type at::kDouble\n" + TRAILER, "allreduce", "float64", None, "HCCL", 12),
    ("Unsupported data type for HCCL process group\n" + TRAILER, None, None, None, "HCCL", 12),
    (SOCKET, "HcclAllreduce", None, 9, "cannot explain", 12),
    ("Warning: Device do not support double dtype now, cast to float.", None, "float64", None, "became float32", None),
    (MEMORY, None, None, None, "out of memory", 12),
    (LATE, "Index", None, None, "cannot explain", None),
    (new("Add", 361001, COPY), None, None, 507035, "cannot explain", None),
    (f"{synchronised(507035)}\n{FAULT}", None, None, 507035, "kernel GatherV2:", None),
    ("no such mode\n" + TRAILER.replace("00100", "01007"), None, None, None, "no such mode", 12),
    (new("Add", 123456), "Add", None, 123456, "not in our facts", 12),
]
PREFIXES = [
    "[rank{}]: ",
    "[default{}]:",
    "\x1b[36m(Worker pid=77{})\x1b[0m ",
    "(VllmWorker rank=0 pid=5{}) ERROR 01-02 03:04:05 [core.py:1] ",
    "2026-01-02T03:04:05.678Z [rank{}]: ",
    "{}: ",
]


def interleaved(logs, prefix="[rank{}]: "):
    ranks = [[prefix.format(rank) + line for line in log.splitlines()] for rank, log in enumerate(logs)]
    return "\n".join(filter(None, itertools.chain(*itertools.zip_longest(*ranks))))


def wrapped(log, width):
    return "\n".join(line[at : at + width] for line in log.splitlines() for at in range(0, len(line), width))


def why(log, arch=None, release=None):
    reading = read_log(io.BytesIO(log if isinstance(log, bytes) else log.encode()))
    return [explained(incident, current_target(arch, release)).as_json() for incident in reading.incidents]


def damaged(log):
    yield log
    yield from (interleaved([log] * 3, prefix) for prefix in PREFIXES)
    yield interleaved([log] * 3, "")
    yield log.replace("\n", "\r\n")
    yield "训练 10%\r" + log.replace("\n", "\r")
    yield "开始训练\n".encode("gbk") + b"\xff\x00" + log.encode().replace(b"\n", b"\xfe\n")
    yield log.encode("utf-16")
    yield json.dumps({"error": log})
    yield repr(RuntimeError(log))
    yield from (wrapped(interleaved([log] * 2), width) for width in (47, 60, 80))


@pytest.mark.parametrize(("log", "op", "dtype", "status", "words", "line"), ROWS, ids=range(len(ROWS)))
def test_every_form_however_it_is_logged(log, op, dtype, status, words, line):
    for text in damaged(TRACEBACK + log):
        causes = why(text)
        assert [(c["op"], c["dtype"], c["status"], c["line"]) for c in causes] == [(op, dtype, status, line)], text
        assert words in causes[0]["message"], text
        assert causes[0]["fix"]


@pytest.mark.parametrize("code", log_forms().codes)
def test_every_code(code):
    for log in (new("Add", code), interleaved([synchronised(code)] * 3)):
        [cause] = why(log)
        assert cause["status"] == code
        assert log_forms().codes[code].means in cause["message"]


def test_the_root_comes_first_and_what_follows_is_set_aside():
    root = TRACEBACK + refused("Gelu", NOT_DOUBLE)
    log = "\n".join([FALLBACK, interleaved([SOCKET, root, root, TRACEBACK + LATE]), "ChildFailedError:"])
    first, warning = why(log)
    assert (first["op"], first["count"], first["ranks"]) == ("Gelu", 2, 2)
    assert (first["file"], first["source"]) == ("/home/li/net.py", "y = step(x)")
    assert warning["is_warning"]
    assert read_log(io.BytesIO(log.encode())).set_aside == 5


def test_distinct_causes_stay_distinct():
    logs = [refused("Gelu", NOT_DOUBLE), refused("Abs", NOT_DOUBLE.replace("DOUBLE", "INT16")), MEMORY]
    logs += [refused("Cat", "dim 3 is out of range."), refused("Cat", "the list is empty.")]
    expected = [("Gelu", "float64"), ("Abs", "int16"), (None, None), ("Cat", None), ("Cat", None)]
    for log in (interleaved(logs), "\n".join(logs)):
        assert [(cause["op"], cause["dtype"]) for cause in why(log)] == expected


def test_a_queued_call_has_its_cause_but_no_line():
    [cause] = why(f"{refused('Index', NOT_DOUBLE)}\n{TRACEBACK}{LATE}\n{synchronised(361001)}")
    assert (cause["op"], cause["dtype"], cause["line"]) == ("Index", "float64", None)


def test_a_crash_is_not_blamed_on_the_calls_that_report_it():
    [cause] = why("\n".join([new("Add", 507035), TRACEBACK + LATE, f"{synchronised(507035)}\n{FAULT}"]))
    assert (cause["kernel"], cause["line"]) == ("GatherV2", None)
    assert "ASCEND_LAUNCH_BLOCKING=1" in cause["fix"]


@pytest.mark.parametrize(
    "log",
    [
        "",
        "step 507035 loss 0.161002",
        TRACEBACK + "CUDA out of memory. Tried to allocate 2 GiB\nNCCL error, error code is 3\nChildFailedError",
        TRACEBACK + "\"addmm\" not implemented for 'Half'\n" + TRAILER.replace("ERR00100 PTA", "ERR99999 UNKNOWN"),
    ],
)
def test_no_ascend_error_gives_no_causes(log):
    assert why(log) == []


def refusal_by(op, dtype, arch, **release):
    listed = ",".join(map(chip_name, od.supported_dtypes(op, arch, **release)))
    return refused(op, f"self not implemented for {chip_name(dtype)}, should be in dtype support list [{listed},].")


def test_the_list_of_the_log_wins():
    log = refusal_by("Gelu", "bfloat16", "310p")
    [agreeing] = why(log, "310p")
    assert "differs" not in agreeing["message"]
    assert "ascend910b" in agreeing["fix"]
    [differing] = why(log, "910b")
    assert "only ours has bfloat16" in differing["message"]
    assert "The log lists float16, float32." in differing["fix"]


def test_an_upgrade_is_offered():
    op, dtype = next(
        (op, dtype)
        for op in sorted(op.name for op in od.registry.current().ops.values() if not op.can_run)
        for dtype in od.supported_dtypes(op)
        if dtype not in od.supported_dtypes(op, release="7.1.0")
    )
    log = refusal_by(op, dtype, "910b", release="7.1.0")
    assert "An upgrade to" in why(log, release="7.1.0")[0]["fix"]
    assert "An upgrade to" in why(log)[0]["fix"]


@pytest.mark.parametrize("separator", ["\n", " "])
def test_a_new_error_is_found_among_endless_repeats(monkeypatch, separator):
    monkeypatch.setattr(passages, "BLOCK_BYTES", 4001)
    monkeypatch.setattr(passages, "BLOCKS_READ_REGARDLESS", 2)
    repeats = [refused("Gelu", NOT_DOUBLE).replace("4242", str(pid)) for pid in range(400)]
    log = "\n".join([*repeats, synchronised(507015), *repeats]).replace("\n", separator)
    assert [cause["status"] for cause in why(log)] == [161002, 507015]
    assert read_log(io.BytesIO(log.encode())).skimmed_repeats > 1000


INT16 = NOT_DOUBLE.replace("DOUBLE", "INT16")


@pytest.mark.parametrize(
    ("repeated", "rare"),
    [
        ([refused("Gelu", NOT_DOUBLE), refused("Abs", INT16)], refused("Gelu", INT16)),
        ([refused("Abs", INT16)], refused("Abs", INT16.replace("INT16", "INT32"))),
        ([refused("Log2", INT16)], refused("Log10", INT16)),
        ([refused("Cat", "x.dim is too large.")], refused("Cat", "x.shape is empty.")),
        ([synchronised(507035)], synchronised(507015)),
        (["Op Cast does not has any binary."], "Op Tril does not has any binary."),
        ([f"{TRACEBACK}no such mode\n{TRAILER}"], f"{TRACEBACK}the stream is wrong\n{TRAILER}"),
    ],
    ids=["pairing", "width", "op", "wording", "code", "kernel", "exception"],
)
def test_a_cause_that_differs_little_is_found_among_repeats(monkeypatch, repeated, rare):
    monkeypatch.setattr(passages, "BLOCK_BYTES", 4001)
    monkeypatch.setattr(passages, "BLOCKS_READ_REGARDLESS", 2)
    repeats = repeated * (60_000 // len("".join(repeated)))
    reading = read_log(io.BytesIO("\n".join([*repeats, rare, *repeats]).encode()))
    assert len(reading.incidents) == len(repeated) + 1
    assert reading.skimmed_repeats
    assert reading.is_complete


@pytest.mark.parametrize("rare", [MEMORY, refused("Abs", NOT_DOUBLE), refused("Gelu", "dim 3 is out of range.")])
def test_a_new_error_is_found_where_no_two_repeats_are_alike(monkeypatch, rare):
    monkeypatch.setattr(passages, "BLOCK_BYTES", 16_001)
    monkeypatch.setattr(passages, "BLOCKS_READ_REGARDLESS", 2)
    names = map("".join, itertools.product("ghijklmnop", repeat=3))
    logs = [f"request {name}: {refused('Gelu', NOT_DOUBLE)}" for name in names]
    logs[700] = rare
    reading = read_log(io.BytesIO("\n".join(logs).encode()))
    assert (len(reading.incidents), reading.is_complete) == (2, True)


def test_a_repeat_that_is_cut_before_its_reason_is_no_other_cause():
    for logs in itertools.permutations([refused("Cat", "the list is empty."), new("Cat", 161002)]):
        assert [cause["quote"] for cause in why("\n".join(logs))] == ["the list is empty."]


def boxed(rows):
    rows = wrapped(rows, 36).splitlines()
    top = "╭─ Traceback (most recent call last) ──╮"
    return "\n".join([top, *(f"│ {row:36} │" for row in rows), f"╰{'─' * 38}╯"])


LIBRARY = "/usr/lib/python3.10/site-packages/torch/nn/functional.py"
IPYTHON = "RuntimeError       Traceback (most recent call last)\n"
LISTING = "      11 x = load()\n---> 12 y = step(x)\n\n"
RICH = f"/home/li/net.py:12 in forward\n \n❱ 12 │   y = step(x)\n \n{LIBRARY}:9 in step\n \n❱ 9 return f(x)"


@pytest.mark.parametrize(
    ("traceback", "file"),
    [
        (boxed(RICH), "/home/li/net.py"),
        (f"{IPYTHON}Cell In[7], line 12\n{LISTING}File {LIBRARY}:9, in step(x)\n----> 9 return f(x)", "Cell In[7]"),
        (f"{IPYTHON}File ~/net.py:12, in forward(x)\n{LISTING}", "~/net.py"),
        (f"{IPYTHON}<ipython-input-5-ab> in <module>\n{LISTING}{LIBRARY} in f(x)\n--> 9 g(x)", "<ipython-input-5-ab>"),
    ],
    ids=["rich", "cell", "file", "old cell"],
)
def test_the_line_in_a_traceback_of_rich_or_ipython(traceback, file):
    log = f"{traceback}\nRuntimeError: {MEMORY}"
    for text in (log, interleaved([log] * 2), wrapped(log, 40) if "╭" in log else log):
        [cause] = why(text)
        assert (cause["file"], cause["line"], cause["source"]) == (file, 12, "y = step(x)")
    assert why(f"{traceback}\nKeyError: 3\nRuntimeError: {MEMORY}")[0]["line"] is None


def test_the_line_of_a_warning():
    warning = f":12: UserWarning: {FALLBACK.partition('Warning: ')[2]}\n  y = step(x)"
    [cause] = why(interleaved([LIBRARY + warning, "/home/li/net.py" + warning]))
    assert (cause["file"], cause["line"], cause["source"]) == ("/home/li/net.py", 12, "y = step(x)")
    assert why(LIBRARY + warning)[0]["line"] is None


def test_an_unknown_exception_is_not_set_aside_for_the_ranks_that_waited():
    log = interleaved([f"{TRACEBACK}no such mode\n{TRAILER}", TRACEBACK + f"\n.\n.\n{synchronised(107020)}"])
    assert "no such mode" in why(log)[0]["message"]


@pytest.mark.parametrize("offset", range(5))
def test_the_sieve_misses_no_word(offset):
    words = list(dict.fromkeys(form.sought for form in log_forms().forms))
    sieve = Sieve(words)
    for text in (b"", *(b"x" * offset + word for word in words)):
        assert sieve.words_in(text) == [word for word in words if word in text]


def test_the_text_of_the_log_stays_text(tmp_path):
    (tmp_path / "log").write_text(refused("Cat", "[bold]dim[/] \x1b]0;title\x07 :smile: is wrong"))
    _, out, _ = cli("why", tmp_path / "log")
    assert r"[bold]dim[/] \x1b]0;title\x07 :smile: is wrong" in out


def test_a_logger_that_wraps_puts_its_prefix_in_mid_word():
    assert "out of memory" in why(interleaved([wrapped(MEMORY, 13)] * 2))[0]["message"]


def test_a_pipe(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(MEMORY.encode())))
    status, out, _ = cli("why", "--json", "--arch", "310p", "--cann", "8.5.0")
    [cause] = json.loads(out)["causes"]
    assert (status, cause["op"], cause["quote"]) == (0, None, MEMORY)


def test_bad_files(tmp_path):
    (tmp_path / "log.gz").write_bytes(b"\x1f\x8b\x08")
    for path, words in ((tmp_path, "cannot read"), (tmp_path / "none", "cannot read"), (tmp_path / "log.gz", "unpack")):
        status, _, err = cli("why", path)
        assert status == 2
        assert words in err


def test_torch_is_not_imported(tmp_path):
    (tmp_path / "log").write_text(f"{refused('Gelu', NOT_DOUBLE)}\n{FALLBACK}")
    script = "import sys; sys.modules['torch'] = None; from opdispatch.cli import main; main()"
    assert "root cause: Gelu" in python("-c", script, "why", tmp_path / "log").stdout


def test_the_forms_are_validated():
    with pytest.raises(ValueError, match="the kind typo is not listed"):
        LogForms.model_validate(log_forms().model_dump() | {"forms": [{"start": "failed", "kind": "typo"}]})
