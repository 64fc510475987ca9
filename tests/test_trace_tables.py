"""Traces are held as kinds and columns. That must not show in what a file, a program or a command gives."""

import copy
import json
import pickle
import random
from dataclasses import replace

import pytest

import opdispatch as od
from opdispatch import registry
from opdispatch.core.specs import Launch
from opdispatch.traces import chrome, columns, diff, profile_export, profile_import, scanning, storage
from opdispatch.traces.model import Transfer
from opdispatch.traces.spans import spans_of
from opdispatch.traces.table import table_of

TRANSFERS = [Transfer("cpu", "cuda", 64, after) for after in range(30)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(columns, "BLOCK", 7)
    monkeypatch.setattr(scanning, "BLOCK_BYTES", 900)


def random_launches(seed, longest_ns=10_000, count=120):
    rng = random.Random(seed)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    return [
        Launch(
            "Mul",
            rng.choice(["Mul", "Cast", "Transpose"]),
            rng.choice(["AiCore", "AiCpu"]),
            inputs=(od.TensorSpec([rng.randrange(1, 4), 8], "float16"),),
            call=maybe(at // 3 + rng.randrange(3)),
            group=maybe(at // 3 + rng.randrange(3)),
            start_ns=maybe(rng.randrange(longest_ns)),
            duration_ns=maybe(rng.randrange(longest_ns)),
            attributes=rng.choice([(), (("step", 1),), (("step", True),), (("step", 1.0),), (("p", float("-inf")),)]),
            device=maybe(rng.randrange(2)),
            step=maybe(at // 50),
        )
        for at in range(count)
    ]


@pytest.fixture
def path(tmp_path):
    od.Trace(random_launches(0), "chip", TRANSFERS).save(tmp_path / "run.json")
    return tmp_path / "run.json"


def assert_is_the_saved(trace):
    assert (repr(trace.launches), trace.clock, trace.transfers) == (repr(random_launches(0)), "chip", TRANSFERS)


LAYOUTS = {
    "as saved": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "one line": lambda text: json.dumps(json.loads(text), separators=(",", ":")),
    "pretty": lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
    "reversed": lambda text: json.dumps(dict(reversed(json.loads(text).items()))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_by_blocks(path, monkeypatch, layout):
    path.write_bytes(LAYOUTS[layout](path.read_text()).encode())
    monkeypatch.delattr(storage, "_load_whole")
    assert_is_the_saved(od.Trace.load(path))


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.replace('"device": 1', '"device": 1.0').encode(),
        lambda text: ('{"notes": {"launches": [{"op": "A", "kernel": "A", "core": null}]}, ' + text[1:]).encode(),
        lambda text: ('{"launches": [{"op": "A", "kernel": "A", "core": null}], ' + text[1:]).encode(),
    ],
)
def test_an_irregular_file_gives_the_same_launches(path, rewrite):
    path.write_bytes(rewrite(path.read_text()))
    assert_is_the_saved(od.Trace.load(path))


@pytest.mark.parametrize("reason", ["}, {", "}]", '"launches": [', 'p": Infinity'])
def test_a_text_that_looks_like_json_stays_text(path, reason):
    launches = [replace(launch, reason=reason) for launch in random_launches(1)]
    od.Trace(launches).save(path)
    assert od.Trace.load(path).launches == launches


@pytest.mark.parametrize(
    ("right", "wrong", "place"),
    [
        ('"hidden": false', '"hidden": 0', "launches.100.hidden"),
        ("float16", "float17", "launches.100.inputs"),
        ('"api"', '"attributes": null, "blocks": -1, "api"', "launches.100."),
        ("},", "},,", "line 102"),
    ],
)
def test_a_fault_in_a_late_block_is_placed(path, right, wrong, place):
    lines = path.read_text().split("\n")
    lines[101] = lines[101].replace(right, wrong)
    path.write_text("\n".join(lines))
    with pytest.raises(od.DispatchError, match=place):
        od.Trace.load(path)


def test_a_file_cut_at_any_line_is_refused(path):
    lines = path.read_text().splitlines()
    for kept in (1, 2, 60, 121, 122, len(lines) - 1):
        path.write_text("\n".join(lines[:kept]))
        with pytest.raises(od.DispatchError, match="not a complete trace"):
            od.Trace.load(path)


def test_the_launches_of_a_loaded_trace_are_a_list_whose_changes_count(path):
    trace = od.Trace.load(path)
    assert repr(trace) == "<Trace: 120 launches>"
    assert_is_the_saved(pickle.loads(pickle.dumps(trace)))
    assert_is_the_saved(copy.deepcopy(trace))
    assert type(trace.launches) is list and trace.launches is trace.launches
    trace.launches.append(Launch("Abs", "Abs", "AiCore", start_ns=5))
    trace.launches.sort(key=lambda launch: launch.kernel)
    del trace.launches[3:9]
    trace.save(path)
    again = od.Trace.load(path)
    assert again.launches == trace.launches and len(again.launches) == 115 and again.launches[0].op == "Abs"
    assigned = od.Trace.load(path)
    assigned.launches = []
    assert len(table_of(assigned)) == 0


def plain_spans(launches):
    groups = {}
    for position, launch in enumerate(launches):
        groups.setdefault(("alone", position) if launch.group is None else launch.group, []).append(position)
    spans, now = {}, 0
    for positions in groups.values():
        members = [launches[position] for position in positions]
        timed = next((x for x in members if x.duration_ns is not None), members[0])
        now = now if timed.start_ns is None else timed.start_ns
        left, weights = timed.duration_ns, [x.nbytes + 1 for x in members]
        for at, position in enumerate(positions):
            part = None if left is None else left * weights[at] // sum(weights[at:])
            spans[position] = (now, part)
            if part:
                now, left = now + part, left - part
    return [spans[position] for position in range(len(launches))]


@pytest.mark.parametrize("longest_ns", [10_000, 1 << 63])
@pytest.mark.parametrize("seed", range(3))
def test_spans_and_slices_are_exact_past_64_bits(tmp_path, seed, longest_ns):
    trace = od.Trace(random_launches(seed, longest_ns))
    spans = plain_spans(trace.launches)
    assert list(columns.rows(*spans_of(table_of(trace)))) == spans
    chrome.save(trace, tmp_path / "chrome.json")
    events = json.loads((tmp_path / "chrome.json").read_text())["traceEvents"]
    lines = (tmp_path / "chrome.json").read_text().splitlines()[1:-1]
    assert [line.removesuffix(",") for line in lines] == list(map(json.dumps, events))
    slices = [(event["ts"], event["dur"]) for event in events if "dur" in event and "args" in event]
    assert sorted(slices) == sorted((start / 1000, (duration or 0) / 1000) for start, duration in spans)


def test_a_profile_keeps_what_varies_between_rows_of_one_kind(tmp_path, monkeypatch):
    monkeypatch.setattr(profile_import, "CHARACTERS_AT_A_TIME", 500)
    launches = [Launch("Mul", "Mul", "AiCore", start_ns=0), *random_launches(2, 1 << 62)]
    profile_export.save(od.Trace(launches, "chip"), tmp_path / "details.csv")
    imported = profile_import.read(tmp_path / "details.csv", registry.current()).trace.launches
    for name in ("kernel", "core", "inputs", "start_ns", "duration_ns", "device", "step"):
        assert [getattr(x, name) for x in imported] == [getattr(x, name) for x in launches]


def test_a_diff_accounts_for_each_launch_once():
    first, second = od.Trace(random_launches(3)), od.Trace(random_launches(4, count=100))
    difference = diff.compare(first, second, registry.current())
    changes = list(difference.changes)
    in_first = [change.position - 1 for change in changes if change.before]
    assert in_first == sorted(set(range(120)) - set(difference.alike.left.tolist()))
    assert all(change.before.core == first.launches[change.position - 1].core for change in changes if change.before)
    assert difference.same + len([change for change in changes if change.after]) == 100
    assert sum(count for _, count in difference.repeated_changes) == len(changes)


def test_a_subclass_is_loaded_through_its_own_constructor(path):
    class Counted(od.Trace):
        def __init__(self, launches=(), clock="host"):
            super().__init__(launches, clock)
            self.count = len(self.launches)

    trace = Counted.load(path)
    assert type(trace) is Counted and trace.count == 120
    assert_is_the_saved(trace)


def test_a_shallow_copy_of_a_loaded_trace_shares_its_list(path):
    trace = od.Trace.load(path)
    assert copy.copy(trace).launches is trace.launches
