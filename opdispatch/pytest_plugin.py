"""`pytest --ascend=910b` fails the tests that the chip would refuse. Without the option this does nothing."""

import contextlib
from collections.abc import Generator
from typing import Any

import pytest

import opdispatch


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ascend", metavar="ARCH", help="simulate this Ascend chip, and fail the tests that it refuses")


def pytest_configure(config: pytest.Config) -> None:
    if arch := config.getoption("--ascend"):
        stack = contextlib.ExitStack()
        try:
            stack.enter_context(opdispatch.check(arch))  # test modules look for the device as they are imported
        except opdispatch.DispatchError as error:
            raise pytest.UsageError(f"--ascend: {error}") from None
        config.add_cleanup(stack.close)
        config.pluginmanager.register(_Checker(arch))


class _Checker:
    def __init__(self, arch: str) -> None:
        self.arch = arch

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, Any]:
        with opdispatch.check(self.arch) as self.report:
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        refused = [finding for finding in self.report.findings if finding.kind == "refused"]
        if call.when == "call" and refused and call.excinfo is None:
            text = str(opdispatch.Report(refused, self.report.runs, self.report.facts_date))
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(text, pytrace=False), "call").excinfo
        return (yield)
