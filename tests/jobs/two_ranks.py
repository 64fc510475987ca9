"""What test_distributed.py runs on each of two ranks, under `opdispatch check torchrun`."""

import os

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch import nn
from torch.distributed import ReduceOp
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, MixedPrecision, MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, randn

RANK = int(os.environ["LOCAL_RANK"])
OTHER = 1 - RANK
DEVICE = f"npu:{RANK}"


def npu(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype).to(DEVICE)


def reduced(values, dtype, op=ReduceOp.SUM):
    x = npu(values, dtype)
    dist.all_reduce(x, op)
    return x.tolist()


def reductions():
    assert reduced([RANK + 300], torch.int16) == [601]
    assert reduced([RANK, 0], torch.bool) == [True, False]
    assert reduced([RANK + 1], torch.bfloat16, ReduceOp.AVG) == [1.5]
    assert reduced([RANK + 2], torch.int8, ReduceOp.PRODUCT) == [6]
    assert reduced([RANK, -RANK], torch.int64, ReduceOp.MIN) == [0, -1]
    assert reduced([4], torch.float16, dist._make_nccl_premul_sum(RANK + 0.5)) == [8]
    x = npu([RANK + 1])
    dist.reduce(x, dst=1)
    assert x.item() == [1, 3][RANK]
    dist.reduce_scatter(x, [npu([RANK]), npu([10])])
    assert x.item() == [1, 20][RANK]
    assert functional.reduce_scatter_tensor(npu([RANK, 10]), "avg", 0, dist.group.WORLD).item() == [0.5, 10][RANK]
    both = functional.all_reduce_coalesced([npu([RANK]), npu([2, 3])], "max", dist.group.WORLD)
    assert [each.tolist() for each in both] == [[1], [2, 3]]


def movements():
    x = npu([RANK + 1], torch.float8_e5m2)
    dist.broadcast(x, 1)
    assert x.cpu().float().item() == 2
    uneven = [npu([0], torch.uint16), npu([0, 0], torch.uint16)]
    dist.all_gather(uneven, npu([7] * (RANK + 1), torch.uint16))
    assert [each.tolist() for each in uneven] == [[7], [7, 7]]
    x, pieces = npu([0]), [npu([5]), npu([6])] if RANK == 0 else None
    dist.scatter(x, pieces)
    dist.gather(x * 2, pieces)
    assert x.item() == 5 + RANK and (RANK == 1 or torch.cat(pieces).tolist() == [10, 12])
    rows = npu([[0]] * (2 * RANK + 2))
    dist.all_to_all_single(rows, npu([[RANK], [2], [3]]), [RANK + 1] * 2, [1, 2])
    assert rows.flatten().tolist() == [[0, 1], [2, 3, 2, 3]][RANK]
    swapped = [npu([0]), npu([0])]
    dist.all_to_all(swapped, [npu([RANK]), npu([RANK + 2])])
    assert torch.cat(swapped).tolist() == [[0, 1], [2, 3]][RANK]
    for work in dist.batch_isend_irecv([dist.P2POp(dist.irecv, x, OTHER), dist.P2POp(dist.isend, npu([RANK]), OTHER)]):
        work.wait()
    assert x.item() == OTHER
    names = [None, None]
    dist.all_gather_object(names, "x" * RANK)
    assert names == ["", "x"]


def subgroups():
    second, on_host, alone = dist.new_group(), dist.new_group(backend="gloo"), dist.new_group([1])
    assert (dist.get_backend(), dist.get_backend(second), dist.get_backend(on_host)) == ("hccl", "hccl", "gloo")
    x, groups = [npu([1]), npu([2])], [None, second]
    works = [dist.all_reduce(x[at], group=groups[at], async_op=True) for at in (RANK, OTHER)]  # in opposite orders
    assert all(work.wait() for work in works) and torch.cat(x).tolist() == [2, 4]
    host = torch.ones(1, dtype=torch.float64)
    dist.all_reduce(host, group=on_host)
    dist.monitored_barrier(on_host)
    assert host.item() == 2
    if RANK == 1:
        dist.broadcast(x[0], 1, alone)


def refusals():
    dist.all_reduce(npu([1], [torch.float32, torch.int64][RANK]))  # dtypes
    dist.broadcast(npu([1] * (RANK + 2)), 0)  # sizes
    dist.all_reduce(npu([1])) if RANK else dist.barrier()  # calls
    x = npu([RANK] * (RANK + 1))
    if RANK == 0:
        dist.send(x, 1)
        assert dist.recv(x) == 1 and x.item() == 9  # source
    else:
        dist.recv(x, 0)  # message
        dist.send(npu([9]), 0)


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 7), nn.ReLU(), nn.Linear(7, 3))


def trained(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), 0.2, momentum=0.9)
    for batch in batches:
        optimizer.zero_grad()
        model(batch).float().square().mean().backward()
        optimizer.step()
    return model


def sharded(model, **options):
    for module in (model[0], model[2], model):
        fully_shard(module, **options)
    return model


def whole_weights(model):
    return [weight.full_tensor().cpu() for weight in model.parameters()]


def training():
    batches = torch.randn(3, 8, 6, generator=torch.Generator().manual_seed(1))
    expected = list(trained(network(), batches).parameters())
    own = batches.chunk(2, 1)[RANK].to(DEVICE)

    replica = nn.parallel.DistributedDataParallel(network().to(DEVICE), device_ids=[RANK], find_unused_parameters=True)
    torch.testing.assert_close([weight.cpu() for weight in trained(replica, own).parameters()], expected)
    hooked = nn.parallel.DistributedDataParallel(network().to(DEVICE))
    hooked.register_comm_hook(None, fp16_compress_hook)
    torch.testing.assert_close([x.cpu() for x in trained(hooked, own).parameters()], expected, atol=0.01, rtol=0)

    torch.testing.assert_close(whole_weights(trained(sharded(network()), own)), expected)
    mixed = sharded(network(), mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
    torch.testing.assert_close(whole_weights(trained(mixed, own)), expected, atol=0.01, rtol=0)

    for precision, error in ((None, 1e-5), (MixedPrecision(torch.bfloat16), 0.01)):
        flat = trained(FullyShardedDataParallel(network(), device_id=RANK, mixed_precision=precision), own)
        weights = [weight.cpu() for weight in flat.state_dict().values()]
        torch.testing.assert_close(weights, expected, atol=error, rtol=0)


def buffers():
    norm = nn.parallel.DistributedDataParallel(nn.BatchNorm1d(2).to(DEVICE))
    norm(npu([[RANK, 0], [RANK, 0]]) + 1).sum().backward()
    norm.eval()(npu([[0, 0]]))
    torch.testing.assert_close(norm.module.running_mean.cpu(), torch.tensor([0.1, 0.1]))  # rank 0's


def random_shards():
    torch.manual_seed(RANK)
    layer = fully_shard(nn.Linear(8, 8, device="meta")).to_empty(device=DEVICE)
    layer.reset_parameters()
    weight = layer.weight.detach().full_tensor().cpu()
    assert weight.abs().max() <= 8**-0.5 and weight.unique().numel() == 64
    mesh = init_device_mesh("npu", (2, 1), mesh_dim_names=("replicas", "shards"))
    replica = randn(4, device_mesh=mesh, placements=[Replicate(), Shard(0)]).to_local()
    first, second = functional.all_gather_tensor(replica, 0, mesh["replicas"]).cpu().chunk(2)
    assert torch.equal(first, second)
    by_rows = distribute_tensor(weight, mesh["replicas"], [Shard(0)])
    assert torch.equal(by_rows.redistribute(placements=[Shard(1)]).to_local().cpu(), weight.chunk(2, 1)[RANK])


torch.npu.set_device(RANK)
dist.init_process_group("hccl", device_id=torch.device(DEVICE))
for part in (reductions, movements, subgroups, refusals, training, buffers, random_shards):
    part()
dist.barrier()
dist.destroy_process_group()
