"""Filtering, searching and sorting the page's findings."""

from dataclasses import replace

from pages import CHIP, OTHER_CHIP, finding, finished, saved, state_of, texts

BY_COST = ["data.py:2", "pretrain.py:7", "train.py:4", "train.py:30", "train.py:31", "train.py:100", "train.py:1"]


def places(tab):
    return texts(tab, ".finding h3 .place")


def count(tab):
    return tab.inner_text("#finding-count")


def test_refusals_lead_then_cost_and_the_rest_is_folded(visit, sample_page):
    tab = visit(sample_page)
    assert places(tab) == BY_COST and count(tab) == "12 findings"
    assert texts(tab, ".cost")[0] == "about 500 us, 50% of kernel time"
    assert tab.locator("#findings").bounding_box()["y"] < tab.locator("#launches").bounding_box()["y"]
    for title, place in {"Too small": "train.py:40", "baseline": "train.py:50", "Ignored": "train.py:60"}.items():
        tab.locator(".group > summary", has_text=title).click()
        assert places(tab)[-1] == place
    tab.select_option("[name=sort]", "count")
    assert places(tab)[:3] == ["train.py:4", "data.py:2", "train.py:100"]
    tab.select_option("[name=sort]", "line")
    assert places(tab)[:7] == ["data.py:2", "pretrain.py:7", *(f"train.py:{line}" for line in (1, 4, 30, 31, 100))]


def test_counts_follow_the_filters_and_one_action_clears_them(visit, sample_page):
    tab = visit(sample_page)
    assert texts(tab, ".toggle") == ["refused 4", "aicpu 6", "porting 1", "hidden_copy 1"]
    tab.check("[value=aicpu]")
    assert count(tab) == "6 of 12 findings" and texts(tab, ".member .place") == ["model.py:2", "model.py:3"]
    assert tab.locator("[name=chip] option").all_text_contents()[1:] == [f"{CHIP} (5)", f"{OTHER_CHIP} (1)"]
    tab.select_option("[name=chip]", OTHER_CHIP)
    assert places(tab) == ["train.py:100"] and texts(tab, ".toggle .count") == ["0", "1", "0", "0"]
    tab.select_option("[name=file]", "pretrain.py")
    assert places(tab) == [] and tab.is_visible("#no-match")
    tab.click("#clear-findings")
    assert places(tab) == BY_COST and count(tab) == "12 findings" and not tab.is_visible("#no-match")
    for file, shown in {"train.py": BY_COST[2:], "data.py": ["data.py:2"], "model.py": ["data.py:2"]}.items():
        tab.select_option("[name=file]", file)
        assert places(tab) == shown


def test_a_search_matches_whole_names_unless_asked(visit, sample_page):
    tab = visit(sample_page)
    for query, shown in {
        "mul": ["train.py:30", "train.py:31", "train.py:100"],
        "int8": ["train.py:30"],
        "train.py:1": ["train.py:1"],
        f"{OTHER_CHIP}\u3000Mul": ["train.py:100"],
        "训": ["pretrain.py:7"],
        "step_4(x)": ["train.py:4"],
        "Old": ["train.py:50"],
        "Sort": ["data.py:2"],
    }.items():
        tab.fill("#findings [type=search]", query)
        assert places(tab) == shown, query
    assert texts(tab, ".finding summary") == ["1 of 4 findings"] and count(tab) == "1 of 12 findings"
    tab.fill("#findings [type=search]", "ul")
    assert places(tab) == []
    tab.click("#no-match a")
    assert tab.is_checked("[name=parts]") and {"train.py:4", "pretrain.py:7"} < set(places(tab))


def test_a_search_tells_files_and_ops_apart(visit, tmp_path):
    files = ["train.py", "src/train.py", "pre-train.py", "my.train.py", "训练.py", "预训练.py"]
    tab = visit(saved(tmp_path, [replace(finding("refused", "Muls", file, 1), aten="aten::mul") for file in files]))
    for query, shown in {"train.py": files[:2], "训练.py:1": ["训练.py"], "Mul": [], ".py": files}.items():
        tab.fill("#findings [type=search]", query)
        assert places(tab) == [f"{file}:1" for file in shown], query


def test_a_search_for_a_chip_leaves_out_the_fixes_that_name_it(visit, tmp_path):
    findings = [finding("refused", "Abs", "a.py", 1), finding("refused", "Neg", "a.py", 2, arch=OTHER_CHIP, fix=CHIP)]
    path = saved(tmp_path, findings, [finished(), finished(OTHER_CHIP)])
    assert places(visit(path, f"search={CHIP.title()}")) == ["a.py:1"]
    assert places(visit(path, f"search={CHIP}&parts=on")) == ["a.py:1", "a.py:2"]


def test_the_address_keeps_the_state(visit, sample_page):
    tab = visit(sample_page)
    tab.check("[value=aicpu]")
    tab.select_option("[name=sort]", "count")
    tab.locator("#findings [type=search]").press_sequentially("Mul")
    shown, state = ["train.py:100", "train.py:31", "train.py:30"], state_of(tab)
    assert places(tab) == shown
    tab.reload()
    assert places(tab) == shown and tab.input_value("#findings [type=search]") == "Mul"
    tab.go_back()
    assert count(tab) == "6 of 12 findings" and tab.input_value("[name=sort]") == "count"
    tab.go_back()
    tab.go_back()
    assert places(tab) == BY_COST and not tab.is_checked("[value=aicpu]")
    assert places(visit(sample_page, state)) == shown
    assert places(visit(sample_page, "sort=up&kind=x&file=%&of=99&zoom=9-x&order=-no&rows=1&at=]")) == BY_COST


def test_many_findings_come_a_page_at_a_time_and_all_print(visit, tmp_path):
    path = saved(tmp_path, [finding("refused", "Abs", "a.py", line) for line in range(1, 121)])
    tab = visit(path)
    assert len(places(tab)) == 50
    tab.evaluate("addEventListener('beforeprint', () => (window.printed = document.body.innerText))")
    tab.pdf(page_ranges="1")
    assert tab.evaluate("printed").count("Fix:") == 120 and len(places(tab)) == 50
    tab.click("text=Show more findings")
    assert len(places(tab)) == 120 and texts(tab, ":focus .place") == ["a.py:51"]
    assert texts(visit(path, "finding-99"), ":focus .place") == ["a.py:99"]


def test_findings_read_and_print_without_scripts(browser, tab, sample_page):
    with browser.new_context(java_script_enabled=False, viewport=tab.viewport_size) as context:
        plain = context.new_page()
        plain.goto(sample_page.as_uri())
        assert places(plain) == BY_COST and texts(plain, "form, button") == []
        assert texts(plain, ".finding > pre")[2] == "y = step_4(x)" and "Fix: mend line 4" in texts(plain, ".fix")
        plain.emulate_media(media="print")
        assert len(places(plain)) == len(BY_COST) + 3 and len(texts(plain, ".member")) == 4


def test_a_browser_that_cannot_run_the_script_shows_all_findings(browser, tmp_path):
    path = saved(tmp_path, [finding("refused", "Abs", "a.py", line) for line in range(60)])
    path.write_text(path.read_text("utf-8").replace('"use strict";', "newer syntax"), "utf-8")
    with browser.new_context() as context:
        old = context.new_page()
        old.goto(path.as_uri())
        assert len(places(old)) == 60 and texts(old, "form, button") == []
