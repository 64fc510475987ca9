"""`pytest --ascend=910b` fails the tests that the chip would refuse. Without the option this does nothing."""

import argparse
import contextlib
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

import pytest

import opdispatch

_CHECKER = "opdispatch-checker"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ascend", metavar="ARCH", help="simulate this Ascend chip, and fail the tests that it refuses")
    parser.addoption("--ascend-release", metavar="RELEASE", help="with --ascend, the torch_npu release or pip version")
    parser.addoption("--ascend-cann", metavar="VERSION", help="with --ascend, the CANN, if not the release's own")
    parser.addoption("--ascend-strict", action="store_true", help="with --ascend, raise at each refusal")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest file may look for the device, and its `import torch` would load a real torch_npu."""
    _start(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    """Where a conftest file names this plugin, that hook comes too early."""
    _start(config, config.option)


def _release(config: pytest.Config, options: argparse.Namespace) -> dict[str, Any]:
    """The release and CANN, by flag or from `[tool.opdispatch]`, whose overlays this loads."""
    from typer.main import get_command

    from opdispatch.cli.app import app
    from opdispatch.cli.settings import Settings

    settings = Settings.nearest([config.rootpath], get_command(app))
    flags = {"release": options.ascend_release, "cann": options.ascend_cann}
    defaults = settings.defaults({name for name, value in flags.items() if value})
    for path in defaults.get("registry", ()):
        opdispatch.load_registry(path)
    settings.require_valid(defaults)
    return {name: value or defaults.get(name) for name, value in flags.items()}


def _start(config: pytest.Config, options: argparse.Namespace) -> None:
    if not options.ascend and (options.ascend_release or options.ascend_cann):
        raise pytest.UsageError("--ascend-release and --ascend-cann need --ascend, which names the chip")
    if not options.ascend and options.ascend_strict:
        raise pytest.UsageError("--ascend-strict needs --ascend, which names the chip")
    if not options.ascend or config.pluginmanager.has_plugin(_CHECKER):
        return
    stack = contextlib.ExitStack()
    try:
        check = opdispatch.check(options.ascend, strict=options.ascend_strict, **_release(config, options))
        report = stack.enter_context(check)
    except opdispatch.DispatchError as error:
        raise pytest.UsageError(f"--ascend: {error}") from None
    config.add_cleanup(stack.close)
    config.pluginmanager.register(_Checker(options.ascend, report, options.ascend_strict), _CHECKER)


class _Checker:
    def __init__(self, arch: str, report: "opdispatch.Report", strict: bool) -> None:
        self.strict = strict
        self.arch = arch
        self.report = report
        self.ignored: Counter[Any] = Counter()  # by kind
        self.unsent: list[str] = []  # the kinds of ignored findings that no test's report has carried yet
        self.used_device = False

    @contextlib.contextmanager
    def _checking(self) -> Iterator[None]:
        with opdispatch.check(self.arch, strict=self.strict) as self.report:
            yield

    def pytest_report_header(self) -> list[str]:
        from opdispatch.reports.summary import release_lines

        (run,) = self.report.runs
        return [f"opdispatch: {run.arch}. {line}" for line in release_lines(run)] + list(map(str, run.caveats))

    def _new_refusals(self) -> str | None:
        """And faulty comments. This takes the findings out of the report, so that each is met once."""
        from opdispatch.reports.ignores import Ignores

        taken = opdispatch.Report(list(self.report.findings), self.report.runs, self.report.facts_date)
        self.report.findings.clear()
        ignores = Ignores()
        ignores.set_aside(taken)
        self.unsent += [finding.kind for finding in taken.ignored]
        taken.findings = [finding for finding in taken.findings if finding.kind == "refused"]
        has_unraised = taken.findings and not self.strict  # a test may expect the error, as it would on the chip
        problems = [*ignores.errors, taken] if has_unraised else ignores.errors
        return "\n".join(map(str, problems)) or None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self) -> None:
        if refusals := self._new_refusals():  # in a conftest file
            pytest.exit(refusals, pytest.ExitCode.TESTS_FAILED)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        with self._checking():
            collected = yield
            refusals = self._new_refusals()
            if refusals and collected.passed:  # on the chip the import would fail
                collected.outcome = "failed"
                collected.longrepr = refusals
        return collected

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, Any]:
        with self._checking():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        refusals = None if call.when == "setup" else self._new_refusals()  # those of fixtures fail the test
        if refusals and call.excinfo is None:
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(refusals, pytrace=False), "call").excinfo
        result = yield
        result.used_ascend = any(run.used_device for run in self.report.runs)  # so it comes back from xdist's workers
        result.ascend_ignored, self.unsent = self.unsent, []
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.used_device |= getattr(report, "used_ascend", False)
        self.ignored.update(getattr(report, "ascend_ignored", ()))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from opdispatch.reports.summary import ignored_text

        if self.ignored:
            terminalreporter.write_line(f"--ascend: {ignored_text(self.ignored)}", yellow=True)
        if not self.used_device:
            warning = '--ascend: no test touched the device, so nothing was checked. Move tensors with .to("npu").'
            terminalreporter.write_line(warning, yellow=True, bold=True)
