"""`opdispatch scan`: what it finds, what it leaves alone, and what it rewrites."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from helpers import cli, python

TORCH = "import torch\n"
PORTED = "import torch\nimport torch_npu\n"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPDISPATCH_CHECK_ROOT", str(tmp_path))


def scanned(code, *options):
    Path("a.py").write_bytes(code if isinstance(code, bytes) else code.encode())
    cli("scan", ".", "--report", "report.json", *options)
    return json.loads(Path("report.json").read_text())["findings"]


REWRITES = [
    ('device_label = "cuda"; amp = device_label == "cuda"', 'device_label = "npu"; amp = device_label == "npu"'),
    ("s: torch.cuda.Stream = torch.cuda.Stream()", "s: torch.npu.Stream = torch.npu.Stream()"),
    (
        "torch.distributed.fsdp.sharded_grad_scaler.ShardedGradScaler()",
        'torch.distributed.fsdp.sharded_grad_scaler.ShardedGradScaler("npu")',
    ),
    ('gpu_id = "cuda:0"; every = ["cuda"] * 2', 'gpu_id = "npu:0"; every = ["npu"] * 2'),
    ("x.to('cuda:1')  # cuda", "x.to('npu:1')  # cuda"),
    ('d = f"cuda:{cuda_rank}"', 'd = f"npu:{cuda_rank}"'),
    ('d = "cuda:%d" % i, "cuda:" + s, "cuda:{}".format(i)', 'd = "npu:%d" % i, "npu:" + s, "npu:{}".format(i)'),
    ('d = "cuda" if torch.cuda.is_available() else "cpu"', 'd = "npu" if torch.npu.is_available() else "cpu"'),
    ('amp = "cuda" in d or d.startswith(("cuda", "mps"))', 'amp = "npu" in d or d.startswith(("npu", "mps"))'),
    ('amp = d.upper() == "CUDA"', 'amp = d.upper() == "NPU"'),
    ('match d:\n  case "cuda" | "mps": pass', 'match d:\n  case "npu" | "mps": pass'),
    ('t = {"cuda": half}\nt.get(d), t["cuda"]', 't = {"npu": half}\nt.get(d), t["npu"]'),
    ('p.add_argument("--cuda", default="cuda", help="cuda")', 'p.add_argument("--cuda", default="npu", help="cuda")'),
    ('init("nccl"), init("cpu:gloo,cuda:nccl")', 'init("hccl"), init("cpu:gloo,npu:hccl")'),
    ("init(torch.distributed.Backend.NCCL)", 'init("hccl")'),
    ("é = ('é', x . cuda (0)\n  .cuda().is_cuda)", "é = ('é', x . npu (0)\n  .npu().is_npu)"),
    ('print(f"cuda: {torch.cuda.memory_allocated()}")', 'print(f"cuda: {torch.npu.memory_allocated()}")'),
    ('with torch.autocast("cuda"): pass', 'with torch.autocast("npu"): pass'),
    ("torch.amp.GradScaler(enabled=on)", 'torch.amp.GradScaler("npu", enabled=on)'),
    ("torch.GradScaler(\n  enabled=on,\n)", 'torch.GradScaler(\n  "npu",\n  enabled=on,\n)'),
    ("x = 1\nimport torch as T\nT.cuda.amp.GradScaler()", "x = 1\nimport torch as T\nT.npu.amp.GradScaler()"),
    ("import torch.cuda as c\nc.synchronize()", "import torch.npu as c\nc.synchronize()"),
    (
        "from torch import cuda, nn\ncuda.init()\ndef f(cuda): cuda.x",
        "from torch import npu, nn\nnpu.init()\ndef f(cuda): cuda.x",
    ),
    ("from torch import cuda\nnpu = cuda.init()", "from torch import npu as cuda\nnpu = cuda.init()"),
    ("from torch.cuda.amp import autocast\nautocast()", "from torch.npu.amp import autocast\nautocast()"),
    ("gpu = torch.cuda\ngpu.synchronize()", "gpu = torch.npu\ngpu.synchronize()"),
]


@pytest.mark.parametrize(("before", "after"), REWRITES)
def test_a_safe_use_is_found_and_rewritten_once(before, after):
    found = scanned(f"{TORCH}{before}\n")
    assert found and all(each["kind"] == "porting" and each["fixable"] for each in found)
    for code in (f"{TORCH}{before}\n", f"{PORTED}{after}\n"):
        assert scanned(code, "--fix") == []
        assert Path("a.py").read_text() == f"{PORTED}{after}\n"


@pytest.mark.parametrize(
    "code",
    [
        '"""cuda"""  # x.cuda()',
        'print("cuda"); log.info("no cuda here"); raise ValueError("cuda")',
        'import os\nos.path.join(root, "cuda"), root / "cuda"',
        'settings = {"cuda": True, "lr": 1}\nsettings["cuda"], args.cuda, args.is_cuda',
        "import re; re.search(r'cuda|device=0', code); quantiser.cuda(x, meta=meta); dev[5:]",
        'waits = {"cuda": torch.cuda.synchronize, "cpu": None}\nwaits["npu"] = torch.npu.synchronize',
        'getattr(torch, d.type, torch.cuda), torch.accelerator.current_accelerator() or "cuda"',
        "def f(torch): torch.cuda.init()",
        "from .torch import cuda\ncuda.init()",
        'ok = d.type in ("cuda", "npu") or x.is_cuda or x.is_npu',
        'if torch.cuda.is_available(): d = "cuda"\nelif torch.npu.is_available(): d = "npu"',
        'b = "hccl" if on_npu else "nccl"',
        'def f():\n  if has_npu(): return "npu"\n  return "cuda"',
        'try:\n  import torch_npu\nexcept ImportError:\n  d = "cuda"',
        "try:\n  import flash_attn\nexcept ImportError:\n  flash_attn = None",
        'from torch_npu.contrib import transfer_to_npu\nx.cuda().to("cuda"); torch.cuda.init()',
        "frame.mode(); scipy.linalg.eig(a); torch.linalg.eig(a.cpu())",
    ],
)
def test_prose_and_portable_code_are_left_alone(code):
    assert scanned(TORCH + code, "--fix") == []
    assert Path("a.py").read_text() == TORCH + code


@pytest.mark.parametrize(
    "code",
    [
        "torch.cuda.nvtx.range_push('a')",
        "torch.cuda.get_device_capability()",
        "torch.cuda.get_device_properties(0).major",
        "from flash_attn import flash_attn_func",
        "Trainer(accelerator='cuda')",
        "import os; os.environ['CUDA_VISIBLE_DEVICES'] = '0'",
        "import cupy",
        "class Batch:\n  def cuda(self): pass\nBatch().cuda()",
    ],
)
def test_the_rest_stays_a_finding(code):
    (finding,) = scanned(TORCH + code, "--fix")
    assert finding["fix"] and not finding["fixable"]
    assert Path("a.py").read_text() == TORCH + code


@pytest.mark.parametrize(
    "test",
    [
        'amp = device[:4] == "cuda"',
        'amp = device.startswith("cu")',
        'import re; amp = re.match(r"cuda(:\\d)?", device)',
        "index = int(device[5:])",
        "from torch.cuda.amp.autocast_mode import autocast",
        "torch.amp.GradScaler(**options)",
    ],
)
def test_a_device_stays_while_a_test_on_it_cannot_change(test):
    Path("b.py").write_text(f"{TORCH}from a import device\n{test}\n")
    Path("apart.py").write_text("x.cuda()\n")
    found = scanned('device = "cuda"\n', "--fix")
    assert Path("a.py").read_text() == 'device = "cuda"\n'
    assert "together with b.py:3" in next(each["fix"] for each in found if each["file"] == "a.py")
    assert Path("apart.py").read_text() == "import torch_npu\nx.npu()\n"


def test_an_import_that_must_stay_does_not_keep_autocast_on_cuda():
    left = scanned("import torch.cuda as c\nc.nvtx.mark('a')\nc.amp.autocast()\n", "--fix")
    assert Path("a.py").read_text().splitlines()[1:] == [
        "import torch_npu",
        "c.nvtx.mark('a')",
        "torch_npu.npu.amp.autocast()",
    ]
    assert [each["line"] for each in left] == [3]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '#!/bin/python\n"""Doc."""\nfrom __future__ import annotations\nx.cuda()',
            '#!/bin/python\n"""Doc."""\nfrom __future__ import annotations\nimport torch_npu\nx.npu()',
        ),
        ("def f():\n\timport torch\n\tx.cuda()\n", "def f():\n\timport torch\n\timport torch_npu\n\tx.npu()\n"),
        ("import torch; x.cuda()\n", "import torch_npu; import torch; x.npu()\n"),
        ('DEVICE = "cuda"\n', 'DEVICE = "npu"\n'),
    ],
)
def test_where_torch_npu_is_imported(before, after):
    scanned(before, "--fix")
    assert Path("a.py").read_text() == after


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("gbk", "\n"), ("utf-8", "\r\n")])
def test_a_rewrite_and_its_patch_keep_the_bytes(encoding, end):
    header = "# coding: gbk" if encoding == "gbk" else "# 模型"
    before = end.join([header, "import torch", "", "y = '模型', x.cuda()"]).encode(encoding)
    after = end.join([header, "import torch", "import torch_npu", "", "y = '模型', x.npu()"]).encode(encoding)
    real = Path("my model.py")
    real.write_bytes(before)
    real.chmod(0o751)
    os.symlink(real, "link.py")
    cli("scan", "link.py", "--fix")
    assert (real.read_bytes(), real.stat().st_mode & 0o777, os.path.islink("link.py")) == (after, 0o751, True)

    from opdispatch.registry.scope import current_target
    from opdispatch.scanning import rewriting, scanner

    real.write_bytes(before)
    (change,) = rewriting.changes(scanner.scan_files([Path("link.py")], current_target())[0])
    subprocess.run(["git", "apply"], input=rewriting.diff(*change), check=True)
    assert real.read_bytes() == after


def test_diff_prints_only_the_patch_and_needs_no_torch():
    Path("a.py").write_text("import torch\nx.cuda()\n")
    code = "import sys; sys.modules['torch'] = None; from opdispatch.cli import main; main()"
    done = python("-c", code, "scan", "a.py", "--diff")
    assert (
        done.stdout
        == "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,3 @@\n import torch\n-x.cuda()\n+import torch_npu\n+x.npu()\n"
    )
    assert Path("a.py").read_text() == "import torch\nx.cuda()\n"


def test_calls_are_judged_by_chip():
    code = "from torch import linalg as la, nan_to_num\nla.eig(x)\nnan_to_num(x)\n"
    assert [each["kind"] for each in scanned(code)] == ["host_fallback"]
    assert [each["kind"] for each in scanned(code, "--arch", "310p")] == ["refused", "host_fallback"]
    assert [cli("scan", ".", *options)[0] for options in ([], ["--arch", "310p"], ["--fail-on", "host_fallback"])] == [
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("content", [b"def f(:\n", b"x.cuda(\n", b"\n\n'\xff'\n", b"# coding: nope\n", b"a\0b"])
def test_a_file_that_does_not_parse_is_reported_and_the_rest_go_on(content):
    Path("0.py").write_bytes(content)
    assert len(scanned("x.cuda()")) == 1
    status, _, errors = cli("scan", ".")
    assert status == 4 and "0.py" in errors


def test_nothing_to_scan_is_no_pass():
    for name in (".hidden/a.py", "env/lib/a.py", "env/pyvenv.cfg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("x.cuda()")
    assert [cli("scan", path)[0] for path in (".", "absent.py", ".hidden")] == [4, 2, 0]


CHOICE = 'device = "npu" if use_npu else "cuda"\n'


@pytest.mark.parametrize(
    "code",
    [
        f'{CHOICE}if device == "cuda":\n    torch.backends.cuda.matmul.allow_tf32 = True',
        "def replay(graph: torch.cuda.CUDAGraph) -> torch.cuda.Stream | None: ...",
        "if is_xla_available():\n    seed = torch.cuda.manual_seed",
    ],
)
def test_what_never_needs_cuda_on_the_npu_has_no_finding(code):
    assert scanned(f"{TORCH}{code}\n", "--fix") == []
    assert Path("a.py").read_text() == f"{TORCH}{code}\n"


@pytest.mark.parametrize(
    "code",
    [
        f'{CHOICE}scaler = torch.cuda.amp.GradScaler(enabled=device == "cuda")',
        'device = "cuda"\nmake_scaler = partial(torch.amp.GradScaler, enabled=True)',
    ],
)
def test_no_rewrite_leaves_a_scaler_off(code):
    assert scanned(f"{TORCH}{code}\n", "--fix")
    assert Path("a.py").read_text() == f"{TORCH}{code}\n"


def test_an_import_inside_a_function_does_not_serve_the_file():
    code = "def f():\n    import torch_npu\ntorch.{}.init()\n"
    scanned(TORCH + code.format("cuda"), "--fix")
    assert Path("a.py").read_text() == PORTED + code.format("npu")
