"""A real browser for the tests of the HTML report, and a report to show in it."""

import itertools
import shutil
from dataclasses import replace

import pytest

import opdispatch as od
from opdispatch.reports.html import page
from opdispatch.reports.model import Finding, Place, Run

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
WIDTHS = {"desktop": 1200, "phone": 360}
HOSTILE = "</script><img src=x onerror=window.hit=1>&amp;\"'训练"
CHIP, OTHER_CHIP = "ascend910b", "ascend910"
VISITS = itertools.count()
CUT_OFF = """() => [...document.querySelectorAll("html, body *")].filter((node) => {
  if (!node.checkVisibility()) return false;
  const box = node.getBoundingClientRect(), overflows = node.clientWidth && node.scrollWidth > node.clientWidth + 1;
  return box.left < 0 || box.right > innerWidth || (overflows && !node.matches("input, select"));
}).map((node) => node.outerHTML.slice(0, 100))"""


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other tests need
def browser():
    from playwright.sync_api import sync_playwright

    if CHROMIUM is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module", params=WIDTHS)
def tab(browser, request):
    with browser.new_context(viewport={"width": WIDTHS[request.param], "height": 740}) as context:
        context.set_default_timeout(20_000)
        yield context.new_page()


@pytest.fixture
def visit(tab):
    """Opens a file. A test fails if the page errs, makes a request, runs a user's text or leaves anything cut off."""
    problems, own = [], set()

    def note_request(request):
        if request.url.partition("#")[0] not in own:
            problems.append(request.url)

    def note(problem):
        problems.append(str(problem))

    def opened(path, state=""):
        address = f"{path.as_uri()}?{next(VISITS)}"  # so that the file is loaded anew
        own.add(address)
        tab.goto(f"{address}#{state}" if state else address)
        return tab

    listeners = {"request": note_request, "pageerror": note, "console": note}
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.emulate_media(media="null", color_scheme="light")
    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems
    assert tab.evaluate("[document.images.length, window.hit]") == [0, None]
    assert tab.evaluate(CUT_OFF) == []


def texts(tab, selector):
    """Of the elements that can be seen."""
    return [text.strip() for text in tab.locator(selector).filter(visible=True).all_text_contents()]


def state_of(tab):
    return tab.evaluate("location.hash.slice(1)")


def column(tab, name):
    return tab.locator(f"#launch-table td.{name}").all_text_contents()


def finding(kind, op, file, line, count=1, arch=CHIP, **fields):
    fields = {"source": f"y = step_{line}(x)", "fix": f"mend line {line}"} | fields
    return Finding(kind, arch, "aten::op", op, op, count, file, line, f"{op} is at fault", **fields)


def finished(arch=CHIP, **fields):
    return replace(Run(arch, used_device=True, calls={"planned": 9}), **fields)


def saved(folder, findings=(), runs=None, launches=(), clock="host", ignored=()):
    report = od.Report(list(findings), runs or [finished()], "May 2026", ignored=list(ignored))
    page.save(folder / "page.html", "train.py --fast", od.Trace(launches, clock), report)
    return folder / "page.html"


@pytest.fixture(scope="module")
def sample_page(tmp_path_factory):
    """Twelve findings on two chips, whose names contain one another. Each on AiCpu has a launch for each call."""
    origin = Place("data.py", 2, "table = load()")
    findings = [
        finding("aicpu", "Mul", "train.py", 30, count=2, estimate_ns=400_000, dtype="int8"),
        finding("hidden_copy", "Matmul", "train.py", 4, count=90, estimate_ns=500_000),
        finding("refused", "Muls", "pretrain.py", 7, dtype="uint8", source=f"f()  # {HOSTILE}{'long' * 60}"),
        finding("aicpu", "Mul", "train.py", 100, count=5, arch=OTHER_CHIP),
        finding("aicpu", "Mul", "train.py", 31, count=3, estimate_ns=10_000),
        finding("aicpu", "Tiny", "train.py", 40, estimate_ns=10),
        finding("refused", "Old", "train.py", 50, new=False),
        finding("porting", "Cuda", "train.py", 1, fix=None),
        *(
            finding(kind, op, "model.py", line, count=4, dtype="float64", origin=origin)
            for line, (kind, op) in enumerate(
                [("refused", "Cat"), ("refused", "Add"), ("aicpu", "Sort"), ("aicpu", "Abs")]
            )
        ),
    ]
    launches = [od.Launch("Neg", "Neg", "AiCore", arch=CHIP, duration_ns=9000)] * 10
    for each in findings:
        if each.kind == "aicpu":
            launch = od.Launch(each.op, each.kernel, "AiCpu", arch=each.arch, duration_ns=1000, reason=HOSTILE)
            launches += [replace(launch, findings=(each.identity,))] * each.count
    runs = [finished(soc="910B3", estimate_ns=1_000_000), finished(OTHER_CHIP)]
    ignored = [finding("aicpu", "Waived", "train.py", 60)]
    return saved(tmp_path_factory.mktemp("sample"), findings, runs, launches, ignored=ignored)
