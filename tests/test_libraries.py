"""The recipes of docs/libraries.md, and what a check says of scripts that do not follow them."""

import importlib
import importlib.metadata
import importlib.util
import os
import re
import runpy
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from helpers import checked

import opdispatch as od
from opdispatch.checking import real_torch_npu

ROOT = Path(__file__).parents[1]
RECIPES = ROOT / "examples" / "libraries"


def needs(library):
    """The job `middle` installs the libraries, and forbids this skip."""
    is_excused = not importlib.util.find_spec(library) and not os.environ.get("NEEDS_LIBRARIES")
    return pytest.mark.skipif(is_excused, reason=f"{library} is not installed; .ci/jobs/middle runs this")


def of_kind(report, *kinds):
    return [finding for finding in report.findings if finding.kind in kinds]


def followed(library):
    """Run a recipe, which must leave nothing to port."""
    with od.check("910b") as report:
        runpy.run_path(str(RECIPES / f"train_{library}.py"), run_name="__main__")
    assert not of_kind(report, "refused", "porting", "not_modelled")
    return report


def test_the_page_quotes_the_recipes():
    recipes = "".join(path.read_text() for path in RECIPES.glob("*.py"))
    known = {line.strip() for line in recipes.splitlines()}
    quoted = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "libraries.md").read_text(), re.DOTALL))
    assert quoted and {line.strip() for line in quoted.splitlines()} <= known


def test_pip_seems_to_have_torch_npu_only_inside_a_check():
    with od.check("910b"):
        import torch_npu

        assert importlib.metadata.version("torch_npu") == torch_npu.__version__
        assert real_torch_npu.installed_version.__wrapped__("torch_npu") is None
    with pytest.raises(importlib.metadata.PackageNotFoundError):
        importlib.metadata.version("torch_npu")


def test_a_stream_may_be_given_by_name():
    with od.check("910b"), torch.npu.stream(stream=torch.npu.Stream()):
        assert torch.ones(2, device="npu").sum().item() == 2


@needs("lightning")
def test_the_recipe_for_lightning(capsys):
    followed("lightning")
    assert capsys.readouterr().out.count("from torch.float16 on npu") == 2


@needs("lightning")
def test_the_recipe_for_lightning_on_several_chips(capsys):
    with od.check("910b", world_size=2) as report:
        recipe = runpy.run_path(str(RECIPES / "train_lightning.py"))
        dist.init_process_group("hccl", store=dist.HashStore(), rank=0, world_size=1)
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(os, "environ", os.environ | {"LOCAL_RANK": "0"})  # Lightning writes there, too
                recipe["train"](recipe["NPUDDPStrategy"](process_group_backend="hccl"))
        finally:
            dist.destroy_process_group()
    assert not of_kind(report, "refused", "porting", "not_modelled")
    assert capsys.readouterr().out.count("from torch.float16 on npu") == 2


def product_under(package, **arguments):
    """What a layer gives in a training step under Trainer or Fabric."""
    library = importlib.import_module(package)
    layer, batch, products = torch.nn.Linear(4, 4), torch.ones(2, 4), []
    layer.register_forward_hook(lambda module, inputs, product: products.append(product))
    if hasattr(library, "Fabric"):
        fabric = library.Fabric(**arguments)
        fabric.backward(fabric.setup(layer)(fabric.to_device(batch)).sum())
        return products[0]

    class Module(library.LightningModule):
        def training_step(self, batch):
            return self.layer(batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    module = Module()
    module.layer = layer
    library.Trainer(max_steps=1, barebones=True, **arguments).fit(module, torch.utils.data.DataLoader(batch))
    return products[0]


@needs("lightning")
@pytest.mark.parametrize("package", ["lightning.pytorch", "pytorch_lightning", "lightning.fabric", "lightning_fabric"])
class TestLightningLacksTheDevice:
    @pytest.mark.parametrize("name", ["auto", "gpu", "cuda", "npu"])
    def test_a_named_accelerator_is_reported_and_checked(self, package, name):
        with od.check("910b") as report:
            assert product_under(package, accelerator=name).is_npu
        (finding,) = of_kind(report, "porting")
        assert f'accelerator="{name}"' in finding.message and "NPUAccelerator" in finding.fix
        assert "**arguments" in finding.source

    def test_mixed_precision_is_reported_and_kept(self, package):
        with od.check("910b") as report:
            product = product_under(package, devices=4, strategy="ddp", precision="16-mixed")
        assert product.is_npu and product.dtype == torch.float16
        _, precision = of_kind(report, "porting")
        assert 'MixedPrecision("16-mixed", "npu")' in precision.fix

    def test_the_cpu_is_left_alone(self, package):
        with od.check("910b") as report:
            assert product_under(package, accelerator="cpu").is_cpu
        assert not report.findings

    def test_nothing_changes_after_the_check(self, package):
        with od.check("910b"):
            importlib.import_module(package)
        assert product_under(package).is_cpu


@needs("lightning")
def test_the_recipe_serves_fabric_too(tmp_path):
    source = (RECIPES / "train_lightning.py").read_text().replace("lightning.pytorch", "lightning.fabric")
    (tmp_path / "recipe.py").write_text(source)
    with od.check("910b") as report:
        recipe = runpy.run_path(str(tmp_path / "recipe.py"))
        product = product_under(
            "lightning.fabric",
            accelerator=recipe["NPUAccelerator"](),
            strategy=recipe["SingleDeviceStrategy"]("npu:0"),
            plugins=recipe["MixedPrecision"]("bf16-mixed", "npu"),
        )
    assert product.is_npu and product.dtype == torch.bfloat16
    assert not of_kind(report, "refused", "porting")


@needs("lightning")
def test_an_accelerator_alone_is_not_enough():
    with od.check("910b") as report:
        recipe = runpy.run_path(str(RECIPES / "train_lightning.py"))
        assert product_under("lightning.pytorch", accelerator=recipe["NPUAccelerator"]()).is_npu
        recipe["L"].Trainer(accelerator=recipe["NPUAccelerator"](), strategy="ddp", barebones=True)
    single, several = of_kind(report, "porting")
    assert "SingleDeviceStrategy" in single.fix and "determine_ddp_device_ids" in several.fix


@needs("lightning")
@pytest.mark.parametrize(("capability", "findings"), [("", 1), ("8.0", 0)])
def test_under_transfer_to_npu_lightning_needs_a_capability(capability, findings, monkeypatch):
    monkeypatch.setenv("TORCH_NPU_DEVICE_CAPABILITY", capability)
    with od.check("910b") as report:
        importlib.import_module("torch_npu.contrib.transfer_to_npu")
        product = product_under("lightning.pytorch", accelerator="gpu", precision="bf16-mixed")
    assert product.is_npu and product.dtype == torch.bfloat16
    assert len(of_kind(report, "porting")) == findings


@needs("timm")
def test_the_recipe_for_timm(capsys):
    followed("timm")
    assert capsys.readouterr().out.count("from torch.float16 on npu, scale") == 2


@needs("timm")
def test_the_default_scaler_of_timm_is_reported():
    from timm.utils import NativeScaler

    with od.check("910b") as report:
        scaler, layer = NativeScaler(), torch.nn.Linear(8, 8).to("npu")
        with torch.autocast("npu", dtype=torch.float16):
            loss = layer(torch.ones(2, 8, device="npu")).sum()
        scaler(loss, torch.optim.SGD(layer.parameters(), lr=0.1))
    (finding,) = of_kind(report, "porting")
    assert "NativeScaler()" in finding.source and finding.library.startswith("timm/")


@needs("diffusers")
def test_the_recipe_for_diffusers(tmp_path):
    """In a process of its own, as diffusers looks for the device once."""
    script = (RECIPES / "train_diffusers.py").read_text()
    done, _ = checked(tmp_path, script, "--arch=910b", "--fail-on=refused,porting,not_modelled", "--trace=trace.json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "from torch.bfloat16 on npu" in done.stdout
    assert "GeGluV3" in (tmp_path / "trace.json").read_text()


@needs("torchvision")
def test_the_recipe_for_torchvision(capsys):
    on_host = {finding.aten for finding in of_kind(followed("torchvision"), "host_fallback")}
    assert on_host == {"torchvision::nms", "torchvision::roi_align", "torchvision::_roi_align_backward"}
    assert "from torch.bfloat16 on npu, kept [0, 2]" in capsys.readouterr().out


@needs("torchvision")
def test_nms_is_refused_in_a_dtype_that_the_host_lacks():
    from torchvision.ops import nms

    with od.check("910b") as report, torch.autocast("npu"), pytest.raises(RuntimeError):
        nms(torch.rand(3, 4).half().to("npu"), torch.rand(3).half().to("npu"), 0.5)
    (finding,) = of_kind(report, "refused", "not_modelled")
    assert (finding.kind, finding.aten) == ("refused", "torchvision::nms")
