"""Values of the wrong type, and files and names that are not UTF-8."""

import io
import os

import numpy as np
import pytest
import torch
from helpers import cli

import opdispatch as od

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gbk", "gb18030"]
PROFILE = "性能数据\nName,Type,Accelerator Core,Start Time(us),Duration(us)\n乘法,乘法,AI_CORE,1.0,2.0\n"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (torch.ones(3), r"not a torch\.Tensor; .*\.numpy\(\)"),
        (torch.nn.Parameter(torch.ones(3)), r"not a torch\.Parameter; .*\.detach\(\)"),
        (np.ma.ones(3), r"not a masked array.*\.filled"),
        ([1.0], "not a list; .*np.asarray"),
    ],
)
def test_a_wrong_array_is_named_with_its_remedy(value, message):
    x = np.ones(3, "f4")
    takers = [od.Tensor, lambda v: od.execute("Abs", v), lambda v: od.execute("Cat", [x, v])]
    for take in [*takers, lambda v: od.execute("Abs", x, out=[v])]:
        with pytest.raises(od.DispatchError, match=message):
            take(value)


@pytest.mark.parametrize("take", [od.load_registry, od.Trace.load, od.Report.load, od.Trace().save])
def test_a_wrong_path_is_named(take):
    for value, message in ((None, "not None"), (3, "not an int"), (io.StringIO(), "StringIO"), ("a\0", "NUL")):
        with pytest.raises(od.DispatchError, match=message):
            take(value)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_files_read_the_same_in_any_encoding(tmp_path, encoding):
    def saved(name, text):
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
        return tmp_path / name

    assert cli("trace", "import", saved("p.csv", PROFILE), "-o", tmp_path / "t.json")[0] == 0
    assert od.Trace.load(tmp_path / "t.json").launches[0].kernel == "乘法"
    trace = '{"version": 1, "clock": "host",\n"launches": [{"op": "乘法", "kernel": null, "core": null}]}'
    assert od.Trace.load(saved("t.json", trace)).launches[0].op == "乘法"
    assert od.Report.load(saved("r.json", '{"version": 1, "findings": [], "command": "训练"}')).command == "训练"
    od.load_registry(saved("o.yaml", "# 芯片\narchitectures:\n  mine: {extends: ascend910b}\n"))
    assert od.supported_dtypes("Mul", arch="mine") == od.supported_dtypes("Mul", arch="ascend910b")


def test_file_names_need_not_be_utf_8(tmp_path):
    stem = tmp_path / os.fsdecode("训练".encode("gbk"))
    np.save(f"{stem}.npy", np.ones(3, "f4"))
    assert cli("run", "Abs", f"{stem}.npy", "-o", f"{stem}.out.npy", "--trace", f"{stem}.json")[0] == 0
    for format in ("html", "chrome", "csv"):
        assert cli("trace", "export", f"{stem}.json", "--format", format, "-o", f"{stem}.x.{format}")[0] == 0
    assert cli("trace", "import", f"{stem}.x.csv", "-o", f"{stem}.again.json")[0] == 0
    status, _, err = cli("trace", "show", f"{stem}.missing")
    assert status == 2 and err.encode()
