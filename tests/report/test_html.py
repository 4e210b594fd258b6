"""The HTML report, in headless Chromium."""

import re

import pytest
from selenium.webdriver.common.by import By

from report.browsing import find, texts
from report.driving import PHYSICS, ZOO, line_of, loops, report
from support import psybuild, write


@pytest.fixture(scope="module")
def pages(model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("pages") / "a #1 report"
    psybuild("report", model / "build", "--format", "html", "-o", directory)
    return directory


@pytest.fixture
def browser(chromium, pages):
    chromium.get((pages / "index.html").as_uri())
    yield chromium
    assert chromium.get_log("browser") == []


def open_loop(browser, name, text, fragment):
    browser.find_element(By.LINK_TEXT, f"{name}:{line_of(text, fragment)}").click()


def test_the_index_filters_and_sorts(browser, model):
    places = [f"{loop['place']['file']}:{loop['place']['line']}" for loop in loops(report(model / "build"))]
    assert texts(browser, "#loops a") == places
    find(browser, "[data-tag=refused]").click()
    assert texts(browser, "#loops a") == places[2:4]
    find(browser, "#search").send_keys("OUTPUT")
    assert texts(browser, "#loops a") == places[3:4]
    browser.get(browser.current_url.partition("#")[0])
    for expected in (places, places[::-1]):  # by number: line 101 is after line 13
        find(browser, "#loops th").click()
        assert texts(browser, "#loops a") == expected
    find(browser, "[data-tab=files]").click()
    assert texts(browser, "#files .place a") == ["physics.F90", "zoo.f90"]


def test_a_page_links_the_original_to_the_generated_code(browser):
    open_loop(browser, "physics.F90", PHYSICS, "do k = 2")
    (card,) = texts(browser, "details[open]")
    assert "OMPLoopTrans refused at transmute/global.py" in card
    assert f"Because of line {line_of(PHYSICS, 'rain(k) = cloud')}" in card
    browser.execute_script("scrollTo(0, 0)")
    find(browser, f"#L{line_of(PHYSICS, 'RATE')} + td").click()
    assert texts(browser, ".chosen + td") == ["t(i, j) = t(i, j) + RATE * q(i, j)", "t(i,j) = t(i,j) + 0.5d0 * q(i,j)"]
    assert "do" in texts(browser, "td .k")


def test_the_scripts_own_change_leaves_out_reformatting(browser):
    open_loop(browser, "physics.F90", PHYSICS, "do j")
    browser.execute_script("scrollTo(0, 0)")
    find(browser, ".change summary").click()
    assert [text[:17] for text in texts(browser, ".change ins")] == ["!$omp parallel do", "!$omp end paralle"]
    assert texts(browser, ".change del") == []
    assert texts(browser, ".added") == texts(browser, ".change ins")


def test_a_vectorised_loop_has_a_diagram_and_a_patch(browser):
    open_loop(browser, "zoo.f90", ZOO, "do i = 1, size(a)")
    drawn = find(browser, "details[open] use")
    assert drawn.size["width"] > 300
    assert "unit stride?" in find(browser, drawn.get_dom_attribute("href")).get_attribute("textContent")
    assert texts(browser, "details[open] ins")[0] == "real(8), intent(inout), contiguous :: a(:)"


def test_users_text_stays_text(browser):
    open_loop(browser, "physics.F90", PHYSICS, "do k = 1")
    assert len([text for text in texts(browser, "td:not([colspan])") if '"<b>wet</b> & </script>"' in text]) == 2
    assert "wet" not in texts(browser, "b")


def test_every_link_leads_to_a_page_and_none_to_the_network(example, tmp_path):
    psybuild("report", example / "build", "--format", "html", "-o", tmp_path / "report")
    written = {path: path.read_text() for path in tmp_path.glob("report/**/*.html")}
    assert len(written) > 9
    for path, text in written.items():
        assert not re.search(r"https?:|\bsrc=|url\(", text)
        for name, anchor in re.findall(r"""href="?(?!data:)([^"#> ]*)#?([\w-]*=?)""", text):
            page = written[(path.parent / name).resolve()] if name else text
            assert anchor in ("", "tab=") or re.search(rf"id={anchor}[ >]", page)


def test_only_pages_of_an_earlier_report_are_removed(model, tmp_path):
    write(tmp_path, {"files/old-123abc.html": "someone else's"})
    for filters in ((), ("--file", "zoo")):
        psybuild("report", model / "build", "--format", "html", "-o", tmp_path, *filters)
    assert sorted(path.name[:3] for path in tmp_path.glob("files/*")) == ["old", "zoo"]
