import os
import re
import sys

import hypothesis
import pytest

pytest_plugins = ["pages"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")

for name in ("OPDISPATCH_ARCH", "OPDISPATCH_REGISTRY"):
    os.environ.pop(name, None)
os.environ["OPDISPATCH_RELEASE"] = "latest"  # or a check's default would follow the installed torch


USES_THE_DEVICE = re.compile(r"\bnpu\b|\btorch_npu\b|\bod\.check\(|\bchecked\(|\bopdispatch\.checking\b")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """Mark the tests of each file that uses the simulated device. CI runs them on every tested torch."""
    files = {item.path for item in items}
    of_check = {file for file in files if USES_THE_DEVICE.search(file.read_text(encoding="utf-8"))}
    for item in items:
        if item.path in of_check:
            item.add_marker(pytest.mark.check)
        if "opdispatch" in item.name.partition("[")[2]:
            item.add_marker(pytest.mark.own_kernels)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every op on every dtype, layout and architecture")


@pytest.fixture(autouse=True)
def built_in_registry():
    """Undo a test's overlays and ops."""
    from opdispatch import registry

    before = registry.current()
    yield
    if registry.current() is not before:
        registry.install(before)


@pytest.fixture(autouse=True)
def default_formats():
    """As in torch_npu, this switch holds for the whole process."""
    yield
    if state := sys.modules.get("opdispatch.npu.state"):
        state.device.config.allow_internal_format = None


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def threads():
    """set_num_threads, undone after the test."""
    import opdispatch as od

    before = od.get_num_threads()
    yield od.set_num_threads
    od.set_num_threads(before)


@pytest.fixture
def quick_switches():
    """The CUDA simulator's threads take turns only when Python switches between them."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)
