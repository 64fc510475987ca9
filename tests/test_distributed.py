"""HCCL's rules, process groups, sharding and --world-size."""

import contextlib
import os
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from helpers import checked, cli
from torch.distributed import ReduceOp
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import opdispatch as od

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:HCCL has no gather")


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if os.uname().sysname == "Darwin" else "lo")


@contextlib.contextmanager
def job(arch="910b", backend="hccl", world_size=2, **options):
    """Rank 0 of several, or with no `world_size` the only rank of a real group."""
    with od.check(arch, world_size=world_size, **options) as report:
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
        try:
            yield report
        finally:
            dist.destroy_process_group()


def npu(values, dtype="float32"):
    return torch.tensor(values).to(getattr(torch, dtype)).to("npu")


def like(x, size):
    return torch.zeros(size, dtype=x.dtype).to(x.device)


def refusals(report):
    return [finding for finding in report.findings if finding.kind == "refused"]


def coalesced(x):
    with dist._coalescing_manager(device=x.device):
        dist.all_reduce(x)


# Each takes a tensor of two elements, in a job of two ranks.
SUMMING = {
    "all_reduce": dist.all_reduce,
    "async": lambda x: dist.all_reduce(x, async_op=True).wait(),
    "coalesced": coalesced,
    "functional": lambda x: functional.all_reduce_inplace(x, "sum", dist.group.WORLD),
    "subgroup": lambda x: dist.all_reduce(x, group=dist.new_group([0])),
    "reduce": lambda x: dist.reduce(x, 1),
}
SCATTERING = {
    "reduce_scatter": lambda x: dist.reduce_scatter(x, [like(x, 2), like(x, 2)]),
    "reduce_scatter_tensor": lambda x: dist.reduce_scatter_tensor(like(x, 1), x),
}
MOVING = {
    "broadcast": lambda x: dist.broadcast(x, 0),
    "all_gather": lambda x: dist.all_gather([like(x, 2), like(x, 2)], x),
    "all_gather_into_tensor": lambda x: dist.all_gather_into_tensor(like(x, 4), x),
    "gather": lambda x: dist.gather(x, dst=1),
    "scatter": lambda x: dist.scatter(x, src=1),
    "all_to_all": lambda x: dist.all_to_all([like(x, 2), like(x, 2)], [x, x]),
    "all_to_all_single": lambda x: dist.all_to_all_single(like(x, 2), x),
    "send": lambda x: dist.send(x, 1),
    "recv": lambda x: dist.recv(x, 1),
}
EVERY = SUMMING | SCATTERING | MOVING
DTYPES = {"bool", "uint8", "int16", "uint16", "uint64", "bfloat16", "float64", "float8_e5m2", "float8_e5m2fnuz"}


@pytest.mark.parametrize("arch", ["910b", "950"])
@pytest.mark.parametrize("name", EVERY)
def test_dtypes(name, arch):
    taken = {"int16", "bfloat16"} | ({"float64", "uint64"} if arch == "950" else set())
    if name in SUMMING:
        taken |= {"bool", "uint8"}
    if name in MOVING:
        taken = DTYPES - {"float8_e5m2fnuz"}
    with job(arch) as report:
        for dtype in DTYPES:
            EVERY[name](npu([1, 1], dtype))
    assert {finding.dtype for finding in refusals(report)} == DTYPES - taken


@pytest.mark.parametrize("name", [name for name in EVERY if name != "functional"])  # which packs its input
def test_strided_and_host_tensors_are_refused(name):
    with job() as report:
        EVERY[name](npu([1, 2, 3])[::2])
    assert ["not contiguous" in finding.message for finding in refusals(report)] == [True]
    with job() as report:
        EVERY[name](torch.ones(2))
    assert ["on the CPU" in finding.message for finding in refusals(report)] == [True]


@pytest.mark.parametrize(
    ("op", "dtype", "options", "value", "is_refused"),
    [
        (ReduceOp.PRODUCT, "int16", {}, 9, False),
        (ReduceOp.AVG, "float16", {}, -3, False),
        (ReduceOp.AVG, "int32", {}, -3, True),
        (ReduceOp.AVG, "int32", {"arch": "950"}, -3, False),
        (ReduceOp.BAND, "int32", {}, -3, True),
        (ReduceOp.BXOR, "int64", {"arch": "950"}, 0, True),
        (dist._make_nccl_premul_sum(2.0), "float32", {"release": "26.0.0"}, -12, False),
        (dist._make_nccl_premul_sum(2.0), "float32", {"release": "7.3.0"}, -12, True),
        (dist._make_nccl_premul_sum(2.0), "int32", {}, -12, True),
    ],
)
def test_reduce_ops(op, dtype, options, value, is_refused):
    with job(**options) as report:
        x = npu([-3], dtype)
        dist.all_reduce(x, op)
        assert x.item() == value
    assert bool(refusals(report)) == is_refused


def test_a_refusal_names_the_chip_or_the_release_that_cures_it():
    with job() as report:
        dist.all_reduce(npu([1], "float64"))
    assert "ascend950" in refusals(report)[0].fix
    with job(release="7.2.0") as report:
        dist.all_reduce(npu([1]), dist._make_nccl_premul_sum(2.0))
    assert "26.0.0" in refusals(report)[0].fix


def test_the_rarer_rules():
    with job(world_size=None) as report:
        dist.reduce_scatter_tensor(npu([0], "int16"), npu([1], "int16"), ReduceOp.PRODUCT)
        dist.all_to_all_single(npu(0), npu(1))
        dist.all_gather_into_tensor(npu([0, 0]), npu([1]))
        dist.all_reduce(npu([1], "bool"))
        with pytest.warns(UserWarning, match="no gather"):
            dist.gather(npu([1]), [npu([0])])
    assert [(each.kind, each.aten) for each in report.findings] == [
        ("refused", "c10d::_reduce_scatter_base_"),
        ("refused", "c10d::alltoall_base_"),
        ("refused", "c10d::_allgather_base_"),
        ("hidden_copy", "c10d::allreduce_"),
    ]


def test_a_strict_check_raises_before_anything_is_written():
    with job(strict=True):
        x = npu([1], "float64")
        with pytest.raises(od.DispatchError, match="float64"):
            dist.all_reduce(x)
        assert x.item() == 1


def test_an_overlay_amends_the_rules(tmp_path):
    overlay = tmp_path / "hccl.yaml"
    overlay.write_text("aten: {dtypes: {hccl_reduced_dtypes: +float64}, rules: {hccl_takes_strided: true}}")
    od.load_registry(overlay)
    with job() as report:
        x = npu([1, 2, 3], "float64")
        dist.all_reduce(x[::2])
        assert x.tolist() == [2, 2, 6]
    assert not report.findings


@pytest.mark.parametrize(
    ("backend", "name", "kinds"),
    [
        (None, "hccl", ["refused"]),
        ("nccl", "hccl", ["porting", "refused"]),
        ("cpu:gloo,npu:hccl", "cpu:gloo,npu:hccl", []),
        ("gloo", "gloo", ["not_modelled"]),
        ("fake", "fake", []),
    ],
)
def test_back_ends(backend, name, kinds):
    with job(backend=backend, world_size=None) as report:
        assert dist.get_backend() == name
        assert dist.Backend.HCCL == dist.get_default_backend_for_device("npu") == "hccl"
        dist.all_reduce(npu([1]))
        dist.all_reduce(torch.ones(1))
        dist.barrier()
    assert [finding.kind for finding in report.findings] == kinds


def test_an_object_from_another_rank_stops_the_check():
    with job() as report, pytest.raises(od.DispatchError, match="another rank"):
        dist.broadcast_object_list(["from the first"], 0)
        dist.broadcast_object_list([None], 1)
    assert [finding.kind for finding in report.findings] == ["not_modelled"]


def test_a_lone_rank_saves_and_loads_a_sharded_checkpoint(tmp_path):
    from torch.distributed import checkpoint
    from torch.distributed.fsdp import fully_shard

    with job(world_size=4) as report:
        saved, loaded = (fully_shard(torch.nn.Linear(8, 8).npu()).state_dict() | {"step": npu([n])} for n in (1, 2))
        checkpoint.save(saved, checkpoint_id=tmp_path)
        checkpoint.load(loaded, checkpoint_id=tmp_path)
        assert loaded["weight"].to_local().tolist() == saved["weight"].to_local().tolist()
        assert loaded["step"].item() == 1
    assert any("only rank 0's shards" in caveat.text for caveat in report.runs[0].caveats)


def test_the_other_ranks_are_taken_to_be_like_the_first():
    with od.check(world_size=3) as report:
        assert (os.environ["WORLD_SIZE"], os.environ["LOCAL_RANK"], torch.npu.device_count()) == ("3", "0", 3)
        mesh = init_device_mesh("npu", (3,))
        try:
            whole, objects = npu([0] * 3), [None] * 3
            torch.ops._c10d_functional.wait_tensor(
                torch.ops._c10d_functional.all_gather_into_tensor_out(
                    npu([5]), 3, mesh.get_group().group_name, out=whole
                )
            )
            dist.all_gather_object(objects, "first")
            total = functional.all_reduce(npu([2]), "sum", mesh)
            dist.all_reduce(total)
            assert (whole.tolist(), objects, total.item()) == ([5] * 3, ["first"] * 3, 18)
        finally:
            dist.destroy_process_group()
    assert "WORLD_SIZE" not in os.environ and "Only rank 0 of 3 was seen" in str(report)


def test_collectives_of_shapes_move_no_data():
    with job(world_size=64, compute="none") as report:
        piece = torch.empty(1 << 36, device="npu")
        whole = torch.empty(64 << 36, device="npu")
        dist.all_gather_into_tensor(whole, piece)
        dist.reduce_scatter_tensor(piece, whole)
        small = torch.zeros(32, device="npu")
        dist.reduce_scatter_tensor(small, whole[:2048])
        assert small[0].item() > 0
    assert [finding.kind for finding in report.findings] == ["not_modelled"]  # the comparison of a placeholder


def with_fsdp2(model):
    for module in (*model, model):
        fully_shard(module)
    return model


def with_tensor_parallelism(model):
    return parallelize_module(model, init_device_mesh("npu", (8,)), {"0": ColwiseParallel(), "1": RowwiseParallel()})


@pytest.mark.parametrize("compute", ["torch", "none"])
@pytest.mark.parametrize(
    ("wrap", "shards"),
    [
        (with_fsdp2, 8),
        (FullyShardedDataParallel, 8),
        (with_tensor_parallelism, 8),
        (torch.nn.parallel.DistributedDataParallel, 1),
    ],
)
def test_a_rank_holds_its_share_of_the_optimiser(wrap, shards, compute):
    with job(world_size=8, compute=compute) as report:
        model = wrap(torch.nn.Sequential(*(torch.nn.Linear(512, 512, bias=False, device="npu") for _ in range(2))))
        optimizer = torch.optim.AdamW(model.parameters())
        for _ in range(2):  # the peak is in the second step, when the optimiser has its state
            model(torch.ones(512, 512, device="npu")).sum().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
    (run,) = report.runs
    assert run.peak_parts.optimiser == pytest.approx(2 * 2 * 512 * 512 * 4 / shards, rel=0.01)
    assert run.calls["not_modelled"] == 0 and not refusals(report)


@pytest.mark.parametrize("command", [["2", "torchrun"], ["2", "-m", "torch.distributed.run"], ["0"]])
def test_a_bad_use_of_world_size(command):
    status, _, error = cli("check", "--world-size", *command, __file__)
    assert status == 2 and "world" in error


def test_world_size_starts_only_the_first_of_spawned_ranks(tmp_path):
    script = """
import os, torch, torch.distributed as dist
def train(rank):
    dist.init_process_group("hccl", "tcp://127.0.0.1:0", rank=rank, world_size=int(os.environ["WORLD_SIZE"]))
    x = torch.ones(1, device="npu")
    dist.all_reduce(x)
    print("total", x.item())
if __name__ == "__main__":
    torch.multiprocessing.start_processes(train, nprocs=torch.npu.device_count(), start_method="fork")
"""
    done, report = checked(tmp_path, script, "--world-size", "4")
    assert done.returncode == 0 and done.stdout.count("total 4.0") == 1, done.stdout + done.stderr
    assert report["runs"][0]["world_size"] == 4 and "Only rank 0 of 4" in done.stdout


def test_two_ranks_under_torchrun(tmp_path):
    script = (Path(__file__).parent / "jobs" / "two_ranks.py").read_text()
    launcher = ["torchrun", "--nproc-per-node", "2", "--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    done, report = checked(tmp_path, script, "--trace", "t.json", launcher=[*launcher, "--local-addr", "127.0.0.1"])
    assert {launch.device for launch in od.Trace.load(tmp_path / "t.json").launches} == {0, 1}
    (run,) = report["runs"]
    assert run["outcome"] == "finished", done.stdout + done.stderr
    assert run["calls"]["not_modelled"] == 0
    assert {each["kind"] for each in report["findings"]} == {"refused", "hidden_copy"}, done.stdout
    refused = [each for each in report["findings"] if each["kind"] == "refused"]
    by_comment = {each["source"].partition("# ")[2]: each for each in refused}
    assert set(by_comment) == {"dtypes", "sizes", "calls", "source", "message"}
    assert by_comment["dtypes"]["ranks"] == [0, 1]
    assert "rank 0 brings float32; rank 1 brings int64" in by_comment["dtypes"]["message"]
    assert "rank 0 sends 2 elements, where rank 1 expects 3" in by_comment["sizes"]["message"]
