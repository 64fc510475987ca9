"""The simulated device behaves as PyTorch scripts expect."""

import copy
import gc
import io
import pickle
import sys
import tracemalloc

import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from helpers import needs_aten
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import opdispatch as od


@pytest.fixture(params=["torch", "opdispatch"])
def report(request):
    torch.manual_seed(0)
    with od.check("910b", compute=request.param) as report:
        yield report
    assert not [finding for finding in report.findings if finding.kind in ("refused", "host_fallback")]


def test_views_share_memory_and_results_are_contiguous(report):
    x = torch.arange(6.0, device="npu:1").view(2, 3)
    x.t()[1].mul_(10)
    x[0, 0] = 7
    assert (x.tolist(), x.device.type, type(x)) == ([[7, 10, 2], [3, 40, 5]], "npu", torch.Tensor)
    assert (x.t() * 2).is_contiguous() and x.t().clone().stride() == x.t().cpu().npu().stride() == (1, 3)
    assert "device='npu:0'" in repr(x) and x.to("npu") is x


def test_out_is_resized(report):
    x, out = torch.ones(2, 3).npu(), torch.empty(0).npu()
    assert torch.add(x, x, out=out) is out and out.tolist() == [[2.0] * 3] * 2
    assert out.resize_(4, 3).shape == (4, 3) and out[1, 2] == 2


def test_tied_weights_stay_tied_through_moves_copies_and_files(report, tmp_path):
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5, bias=False))
    model[1].weight = model[0].weight
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    model.npu()
    assert model[0].weight is model[1].weight is optimizer.param_groups[0]["params"][0]
    twin = copy.deepcopy(model)
    assert twin[0].weight is twin[1].weight and twin[0].weight.data_ptr() != model[0].weight.data_ptr()
    torch.save(model.state_dict(), tmp_path / "model.pt")
    loaded = torch.load(tmp_path / "model.pt")
    assert loaded["0.weight"].is_npu and loaded["0.weight"].data_ptr() == loaded["1.weight"].data_ptr()
    assert_close(torch.load(tmp_path / "model.pt", map_location="cpu")["0.weight"], twin[0].weight.cpu())
    safetensors.torch.save_model(model, tmp_path / "model.safetensors")
    assert_close(safetensors.torch.load_file(tmp_path / "model.safetensors", "npu:0")["0.weight"], twin[0].weight)
    assert_close(pickle.loads(pickle.dumps(loaded)), loaded)


@pytest.mark.parametrize("optimizer", [torch.optim.AdamW, torch.optim.SGD, torch.optim.RMSprop, torch.optim.Adagrad])
def test_training_matches_the_cpu(report, optimizer):
    on_cpu = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.SiLU(), nn.Linear(8, 3, bias=False))
    models, x, y = {"cpu": on_cpu, "npu": copy.deepcopy(on_cpu).npu()}, torch.randn(6, 4), torch.arange(6) % 3
    with od.trace() as trace:
        for device, model in models.items():
            stepper = optimizer([model[0].weight, model[3].weight], lr=0.01)
            for _ in range(2):
                stepper.zero_grad()
                F.cross_entropy(model(x.to(device)), y.to(device)).backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                stepper.step()
    assert_close(models["npu"].cpu().state_dict(), on_cpu.state_dict(), rtol=1e-3, atol=1e-4)
    assert any(launch.op.startswith("Foreach") for launch in trace.launches)


def test_autocast_and_the_gradient_scaler(report):
    model, x = nn.Linear(4, 4).npu(), torch.ones(2, 4).npu()
    optimizer, scaler = torch.optim.SGD(model.parameters(), 0.1), torch.npu.amp.GradScaler(init_scale=4.0)
    with torch.autocast("npu", torch.float16):
        y = model(x)
        assert (y.dtype, y.softmax(-1).dtype, y.exp().dtype) == (torch.float16, torch.float32, torch.float32)
    scaler.scale(y.float().sum()).backward()
    scaler.step(optimizer), scaler.update()
    assert model.bias.grad.tolist() == [2.0] * 4


def test_seeds_and_generators(report):
    def draws(**options):
        return torch.randn(3, device="npu", **options).tolist(), torch.randperm(9, device="npu", **options).tolist()

    torch.manual_seed(1)
    host_state, device_state, first = torch.get_rng_state(), torch.npu.get_rng_state(), draws()
    assert first != draws() and torch.equal(host_state, torch.get_rng_state())
    torch.npu.set_rng_state(device_state)
    assert first == draws()
    generators = [torch.Generator("npu").manual_seed(5) for _ in range(2)]
    assert draws(generator=generators[0]) == draws(generator=generators[1]) and generators[0].device.type == "npu"


def test_checkpointing_repeats_dropout(report):
    x = torch.ones(64, device="npu", requires_grad=True)
    y = checkpoint(lambda x: F.dropout(x, 0.5) * x, x, use_reentrant=False)
    y.sum().backward()
    assert_close(x.grad, 2 * y.detach())


def test_pinned_memory_and_transfers_that_do_not_block(report):
    assert torch.ones(2).pin_memory().is_pinned() and torch.ones(2, pin_memory=True).is_pinned()
    loader = torch.utils.data.DataLoader(torch.arange(4.0), batch_size=2, pin_memory=True)
    assert [x.npu(non_blocking=True).to("cpu", non_blocking=True).tolist() for x in loader] == [[0, 1], [2, 3]]


@pytest.mark.parametrize("shapes", [((3,), (3,)), ((2, 4, 3), (3,)), ((3,), (2, 3, 5)), ((2, 1, 4, 3), (5, 3, 2))])
def test_matmul_is_one_op_with_first_and_second_derivatives(report, shapes):
    def derivatives(x, y):
        first = torch.autograd.grad((x.requires_grad_() @ y.requires_grad_()).square().sum(), (x, y), create_graph=True)
        return [each.cpu() for each in (*first, *torch.autograd.grad(first[0].sum(), (x, y)))]

    x, y = map(torch.randn, shapes)
    with od.trace() as trace:
        assert_close(derivatives(x.npu(), y.npu()), derivatives(x, y), rtol=1e-4, atol=1e-4)
    assert trace.launches[0].op == "Matmul" and not {"Mm", "BatchMatMul"} & {launch.op for launch in trace.launches}


@pytest.mark.parametrize(("mask", "op"), [(None, "FlashAttentionScore"), (torch.zeros(5, 5), "Softmax")])
def test_attention_is_fused_unless_its_mask_is_floating(report, mask, op):
    def gradient(q, mask):
        return torch.autograd.grad(F.scaled_dot_product_attention(q.requires_grad_(), q, q, mask).square().sum(), q)[0]

    q = torch.randn(1, 2, 5, 4)
    with od.trace() as trace:
        assert_close(
            gradient(q.npu(), mask if mask is None else mask.npu()).cpu(), gradient(q, mask), rtol=1e-4, atol=1e-4
        )
    assert {op, op + "Grad" if mask is None else op + "Backward"} <= {launch.op for launch in trace.launches}


def test_an_lstm_trains(report):
    on_cpu, x = nn.LSTM(3, 4), torch.randn(5, 2, 3)
    model = copy.deepcopy(on_cpu).npu()
    model(x.npu())[0].sum().backward(), on_cpu(x)[0].sum().backward()
    assert_close(model.weight_ih_l0.grad.cpu(), on_cpu.weight_ih_l0.grad)


def test_a_gru_cell_trains():
    on_cpu, x = nn.GRUCell(3, 4), torch.randn(2, 3)
    with od.check():
        model = copy.deepcopy(on_cpu).npu()
        model(x.npu(), model(x.npu())).square().sum().backward(), on_cpu(x, on_cpu(x)).square().sum().backward()
        assert_close([x.grad.cpu() for x in model.parameters()], [x.grad for x in on_cpu.parameters()])


def test_the_ops_of_sync_batch_norm(report):
    x, weight, grad = torch.randn(6, 3, 2, requires_grad=True), torch.randn(3, requires_grad=True), torch.randn(6, 3, 2)
    running = torch.zeros(3), torch.ones(3)
    kept = [each.npu() for each in running]
    y = F.batch_norm(x, *running, weight, training=True)
    expected = [y, *torch.autograd.grad(y, (x, weight), grad), *running]
    x, weight, grad, counts = (each.detach().npu() for each in (x, weight, grad, torch.tensor([4.0, 8.0])))
    by_rank = map(torch.stack, zip(*(torch.batch_norm_stats(part, 1e-5) for part in x.split([2, 4])), strict=True))
    stats = torch.batch_norm_gather_stats_with_counts(x, *by_rank, *kept, 0.1, 1e-5, counts)
    *sums, for_weight, _ = torch.batch_norm_backward_reduce(grad, x, *stats, weight, True, True, True)
    for_x = torch.batch_norm_backward_elemt(grad, x, *stats, weight, *sums, counts.int())
    actual = [torch.batch_norm_elemt(x, weight, None, *stats, 1e-5), for_x, for_weight, *kept]
    assert_close(actual, expected, check_device=False)


def test_forms_that_a_cpu_lacks(report):
    assert torch.histc(torch.tensor([0, 2, 2], dtype=torch.int32).npu(), 3, 0, 2).tolist() == [1, 0, 2]


@needs_aten("mm.dtype")
def test_a_product_with_a_wider_result(report):
    x = torch.full((1, 2), 256.0, dtype=torch.half).npu()
    assert torch.mm(x, x.T, out_dtype=torch.float32).item() == 2 * 256 * 256


def test_an_encoder_with_a_padding_mask():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1).eval()
    x, mask = torch.randn(1, 3, 8), torch.tensor([[False, False, True]])
    expected = model(x, src_key_padding_mask=mask)
    with od.check(), torch.no_grad():
        assert_close(model.npu()(x.npu(), src_key_padding_mask=mask.npu())[:, :2].cpu(), expected[:, :2])


def test_a_storage_is_resized_under_its_tensors(report):
    x = torch.ones(4, device="npu")
    before = torch.npu.memory_allocated()
    x.untyped_storage().resize_(0)
    assert (x.untyped_storage().size(), torch.npu.memory_allocated()) == (0, before - 512)
    x.untyped_storage().resize_(16)
    assert x.fill_(2).tolist() == [2] * 4


def test_a_storage_in_a_garbage_cycle_keeps_its_memory(report):
    x = torch.ones(2, device="npu")
    cycle = [x.untyped_storage()]
    cycle.append(cycle)
    del cycle
    gc.collect(1)
    assert x.tolist() == [1, 1]


def test_a_compiled_module_keeps_its_wrapper(report):
    model = torch.compile(nn.Linear(2, 2).npu())
    assert "_orig_mod.weight" in model.state_dict() and model(torch.ones(2).npu()).is_npu


def test_patched_functions_pickle_and_script(report):
    assert pickle.loads(pickle.dumps(torch.tensor)) is torch.tensor
    pooled, _ = torch.jit.script(nn.MaxPool2d(2, return_indices=True))(torch.ones(1, 2, 2).npu())
    assert pooled.tolist() == [[[1]]]


def test_submodules_of_torch_npu(report, monkeypatch):
    import torch_npu
    from torch_npu.npu.amp import autocast

    with torch_npu.profiler.profile(schedule=torch_npu.profiler.schedule(wait=1)) as profile, autocast():
        profile.step()
        assert (torch.npu.FloatTensor([[1]]) @ torch.npu.FloatTensor([[1]])).dtype == torch.half
    monkeypatch.setenv("ASCEND_RT_VISIBLE_DEVICES", "0,1")
    with pytest.raises(AssertionError):
        torch.npu.get_device_name(2)


def test_half_ported_ops(report):
    import torch_npu

    def fused(x, gamma):
        y = torch_npu.npu_rotary_mul(torch_npu.npu_rms_norm(x, gamma, epsilon=1e-5)[0], gamma.cos(), gamma.sin())
        hidden = torch.ones(2048, 2048, dtype=torch.bool, device="npu").triu(1)
        y = torch_npu.npu_fusion_attention(y, y, y, 2, "BSND", atten_mask=hidden, scale=0.5, sparse_mode=3)[0]
        return torch_npu.npu_swiglu(y)

    def plain(x, gamma):
        y = F.rms_norm(x, [8], gamma, 1e-5)
        y = (y * gamma.cos() + torch.cat([-y[..., 4:], y[..., :4]], -1) * gamma.sin()).transpose(1, 2)
        y = F.scaled_dot_product_attention(y, y, y, is_causal=True, scale=0.5).transpose(1, 2)
        return F.silu(y[..., :4]) * y[..., 4:]

    def with_gradients(function, *inputs):
        result = function(*(x.requires_grad_() for x in inputs))
        return [each.cpu() for each in (result, *torch.autograd.grad(result.sum(), inputs))]

    x, gamma = torch.randn(2, 5, 2, 8), torch.randn(8)
    assert_close(with_gradients(fused, x.npu(), gamma.npu()), with_gradients(plain, x, gamma), rtol=1e-4, atol=1e-4)
    assert not [finding for finding in report.findings if finding.kind in ("refused", "not_modelled")]


def test_packed_sequences_attend_only_to_themselves(report):
    import torch_npu

    x = torch.randn(5, 2, 4, device="npu")
    y = torch_npu.npu_fusion_attention(x, x, x, 2, "TND", actual_seq_qlen=(1, 5), actual_seq_kvlen=(1, 5))[0]
    assert_close(y[0], x[0])


def test_npu_change_data_ptr(report):
    import torch_npu

    flat, dst = torch.arange(6.0).npu(), torch.zeros(2, 2).npu()
    view = dst[1]
    assert torch_npu.npu_change_data_ptr(dst, flat, 2) == 0
    view.neg_()
    assert flat.tolist() == [0, 1, 2, 3, -4, -5]
    with pytest.raises(RuntimeError, match="overruns"):
        torch_npu.npu_change_data_ptr(dst, flat, 3)


def test_memory_follows_live_tensors(report):
    gc.collect()
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    x = torch.ones(256, 256, device="npu")
    y = x.t() * x
    assert torch.npu.max_memory_allocated() - before == 3 * (x.nbytes + 512)  # with the Transpose's workspace
    assert report.runs[0].peak_at.source == "y = x.t() * x"
    del x
    assert torch.npu.memory_allocated() - before == y.nbytes + 512


def test_calls_do_not_grow_memory(monkeypatch):
    from opdispatch.reports import session

    monkeypatch.setattr(session, "REMEMBERED_CALLS", 16)
    with od.check("910b"):
        x = torch.ones(2, 2, dtype=torch.float64, device="npu")
        sizes = []
        tracemalloc.start()
        for _ in range(2):
            for step in range(1600):
                x.t() * (step + 0.5)
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 20_000


def test_the_stand_in_ends_with_the_check():
    zeros, scripted = torch.zeros, dict(torch.jit._builtins._get_builtin_table())
    with od.check("950"):
        import torch_npu

        assert torch_npu.npu.is_available() and torch.npu.get_soc_version() == 260
        x = torch.ones(2, device="npu")
    assert not torch.npu.is_available() and "torch_npu" not in sys.modules and torch.zeros is zeros
    assert torch.jit._builtins._get_builtin_table() == scripted and "is_cuda" not in vars(torch.Tensor)
    assert (x + 1).cpu().tolist() == [2, 2]
    torch.save(torch.ones(1), io.BytesIO())
