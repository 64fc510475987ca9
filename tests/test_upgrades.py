"""A finding that a later release cures names the first such release."""

import pytest
import torch
import torch.nn.functional as F

import opdispatch as od


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).npu()


def floor_division():
    return ones(8, dtype=torch.int64) // 2


def grid_sampling():
    x = ones(1, 2, 2, 2, dtype=torch.bfloat16)
    return F.grid_sample(x, x, align_corners=False)


def host_exponent():
    return ones(2) ** torch.tensor(2.0)


def padding_mask():
    q = ones(2, 4, 24, 64, dtype=torch.bfloat16)
    return F.scaled_dot_product_attention(q, q, q, attn_mask=ones(2, 1, 1, 24, dtype=torch.bool))


def scatter_reduce():
    return ones(4).scatter_reduce(0, ones(2, dtype=torch.int64), ones(2), "sum")


def integer_sort():
    return ones(4, dtype=torch.int64).sort()


def cholesky():
    return torch.linalg.cholesky(ones(1, 1))


def shift():
    return ones(4, dtype=torch.int32) << 2


def convolution():
    return F.conv2d(ones(1, 1, 2, 2), ones(1, 1, 2, 2))


def copying_cast():
    return ones(2).to(torch.float32, copy=True)


def fixes(kind, code, **options):
    with od.check("910b", **options) as report:
        code()
    return [finding.fix or "" for finding in report.findings if finding.kind == kind]


@pytest.mark.parametrize(
    ("kind", "code", "options", "upgrade", "cured"),
    [
        ("aicpu", floor_division, {"cann": "8.5.0"}, "CANN 9.0.0", {"cann": "9.0.0"}),
        ("aicpu", floor_division, {"release": "7.2.0"}, "torch_npu 26.0.0 with CANN 9.0.0", {"release": "26.0.0"}),
        ("refused", grid_sampling, {"release": "7.3.0"}, "torch_npu 26.1.0 with CANN 9.1.0", {"release": "26.1.0"}),
        ("refused", host_exponent, {"release": "7.3.0"}, "torch_npu 26.0.0 with CANN 9.0.0", {"release": "26.0.0"}),
        ("refused", padding_mask, {"release": "26.0.0"}, "torch_npu 26.1.0 with CANN 9.1.0", {"release": "26.1.0"}),
        ("host_fallback", scatter_reduce, {"release": "26.0.0"}, "the latest sources", {"release": "latest"}),
        ("host_fallback", cholesky, {"release": "7.3.0"}, "torch_npu 26.0.0", {"release": "26.0.0"}),
        ("not_modelled", shift, {"release": "7.3.0"}, "torch_npu 26.0.0", {"release": "26.0.0"}),
        ("not_modelled", convolution, {"release": "7.3.0"}, "torch_npu 26.0.0", {"release": "26.0.0"}),
        ("porting", copying_cast, {"release": "7.2.0"}, "torch_npu 26.0.0", {"release": "26.0.0"}),
    ],
)
def test_the_fix_names_the_first_release_without_the_finding(kind, code, options, upgrade, cured):
    (fix,) = fixes(kind, code, **options)
    assert f"upgrade to {upgrade}" in fix and not fixes(kind, code, **cured)


def test_no_upgrade_is_offered_where_none_helps():
    (fix,) = fixes("aicpu", integer_sort, release="7.3.0")
    assert "upgrade" not in fix


def test_no_upgrade_is_offered_for_an_aclop_path_that_the_script_chose():
    def with_private_formats():
        torch.npu.config.allow_internal_format = True
        convolution()

    assert "upgrade" in fixes("not_modelled", convolution, release="7.3.0")[0]
    assert "upgrade" not in fixes("not_modelled", with_private_formats, release="7.3.0")[0]
