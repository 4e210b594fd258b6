"""What a user does with the HTML report of a model in trouble. Its pages are packed, as a large report's are."""

import http.server
import re
import shutil
import threading
from functools import partial

import pytest

from psybuild.report.formats.html import site
from report.browsing import find, follow, ready, texts, visit
from report.driving import build, changed, command_line, line_of
from report.troubled import FILLER, LOSSES, OUTSIDE, RACES

SHIFTED = line_of(RACES, "a(i - 1, 1)")


@pytest.fixture(scope="module")
def pages(troubled_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("packed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(site, "MOST_UNPACKED", 0)
        command_line(troubled_model / "build", "--format", "html", "-o", directory)
    assert "a(i - 1, 1)" not in next(directory.glob("files/races*")).read_text()
    return directory


@pytest.fixture
def browser(chromium, pages):
    yield visit(chromium, (pages / "index.html").as_uri())
    assert chromium.get_log("browser") == []


def test_the_front_page_says_what_is_wrong_what_was_lost_and_what_to_do(browser):
    assert texts(browser, ".answer h2") == ["Is anything wrong?", "What was lost?", "What is worth doing next?"]
    assert texts(browser, "#wrong li")[0].startswith(f"outside.f90:{line_of(OUTSIDE, 'at(1) = 1')} race on 'at'")
    # The directive of `inwards` was dropped too, but its inner loop has one instead.
    (lost,) = texts(browser, "#lost ul:first-of-type li")
    assert lost.startswith(f"losses.f90:{line_of(LOSSES, 'do j')} do j in forgotten: the source's directive is not")
    assert "The write-write dependency in 'w' cannot be solved" in texts(browser, "#next li")[0]
    follow(browser, "2 verifier violations")
    reasons = texts(browser, "#findings .why")
    assert len(reasons) == 2 and all(re.match("race on .*\nFix: ", each) for each in reasons)


def test_every_count_opens_that_many_rows(browser):
    script = """
        const rows = () => document.querySelectorAll("table:not([hidden]) tbody tr").length;
        const open = (hash) => { history.replaceState(null, "", hash); window.onhashchange(); };
        const seen = [];
        open("#tab=files");
        for (const link of document.querySelectorAll("a.count")) {
            open(link.hash);
            seen.push([link.textContent, rows()]);
        }
        for (const hash of ["#tab=loops", "#is=parallel", "#q=losses", "#tab=findings", "#tab=files"]) {
            open(hash);
            for (const { dataset, textContent } of document.querySelectorAll("[data-tag][aria-pressed=false]")) {
                document.querySelector(`[data-tag=${dataset.tag}]`).click();
                seen.push([textContent, rows()]);
                open(hash);
            }
        }
        return seen"""
    seen = browser.execute_script(script)
    assert [(text, rows) for text, rows in seen if int(text.split()[0]) != rows] == []
    assert ["2 with violations", 2] in seen and ["2 violations", 2] in seen and len(seen) > 30


def test_a_violation_is_explained_at_its_line(browser):
    follow(browser, f"races.f90:{SHIFTED}")
    (card,) = texts(browser, "details.chosen")
    for part in ("race on 'a'", "is read here, by another iteration", "!$omp parallel do", "Fix\nrun this serially"):
        assert part in card
    above = find(browser, "tr:has(+ tr details.chosen)")
    assert above.text.startswith(f"{SHIFTED} a(i, 1) =") and find(browser, f"#L{SHIFTED} + .faulty")
    follow(browser, "generated line")
    assert any(each.startswith("!$omp parallel do") for each in texts(browser, ".chosen + td"))


def test_one_outside_any_loop_is_too(browser):
    follow(browser, "outside.f90:")
    assert re.search(r"race on 'at'.*!\$omp parallel default.*Fix", texts(browser, "details.chosen")[0], re.DOTALL)


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(params=["file", "http"])
def address(request, pages):
    if request.param == "file":
        yield (pages / "index.html").as_uri()
        return
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=pages)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/index.html"
        server.shutdown()


def test_a_view_survives_back_reload_and_being_sent(chromium, address):
    browser = visit(chromium, address)
    find(browser, "[data-tab=files]").click()
    find(browser, "#search").send_keys("src/dynamics/")
    find(browser, "#files [data-sort=loops]").click()
    sent = browser.current_url
    for go in (
        lambda: None,
        lambda: follow(browser, "races.f90").back(),
        browser.refresh,
        lambda: follow(follow(browser, "races.f90"), "Report"),
        lambda: visit(browser, sent),
    ):
        go()
        assert texts(ready(browser), "#files .place a") == ["dynamics/races.f90", "dynamics/outside.f90"]
        assert find(browser, "#search").get_property("value") == "src/dynamics/"


def test_the_filter_takes_a_place_as_the_terminal_prints_it(browser):
    find(browser, "#search").send_keys(f"src/dynamics/races.f90:{SHIFTED - 1} shifted")
    assert texts(browser, "#loops .place a") == [f"races.f90:{SHIFTED - 1}"]


def test_what_is_not_known_is_not_a_zero(browser):
    find(browser, "[data-tab=files]").click()
    rows = {row.split()[0]: row.split()[-2:] for row in texts(browser, "#files tbody tr")}
    dash = "\N{EN DASH}"
    assert (rows["physics/losses.f90"], rows["physics/untouched.f90"]) == ([dash, "0"], [dash, dash])


def test_n_goes_to_the_next_finding_from_where_the_reader_is(browser):
    follow(browser, f"races.f90:{SHIFTED}")
    assert "1 finding not proven" in " ".join(texts(browser, ".loop:not([open]) > summary"))

    def press(key):
        find(browser, "body").send_keys(key)
        return browser.current_url.partition("#")[2]

    assert press("n") == "carried-dependence-gathered-a"  # past forty loops with nothing to say
    browser.execute_script(f"document.getElementById('L{line_of(RACES, 'subroutine quiet') + 60}').scrollIntoView()")
    assert press("n") == "carried-dependence-gathered-a"
    assert press("n") == "carried-dependence-waived-b"
    assert press("p") == "carried-dependence-gathered-a"
    assert press("j").startswith("loop-calm-i-")


def test_a_link_to_a_loop_survives_a_rebuild(chromium, troubled_model, pages, tmp_path):
    name = next(pages.glob("files/losses*")).name
    browser = visit(chromium, (pages / "files" / name).as_uri())
    card = find(browser, f"tr:has(#L{line_of(LOSSES, 'do i = 1, n' + chr(10) + 'w(i)')}) + tr summary")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", card)
    card.click()
    anchor = browser.current_url.partition("#")[2]

    text = changed(changed(LOSSES, "w(i) = b(i, j)", "w(i) = 3 * b(i, j)"), "real :: w(n)\n", "real :: w(n)\n" + FILLER)
    shutil.copytree(troubled_model / "site", tmp_path / "site")
    tree = {"src/physics/losses.f90": text, "site/site.yaml": "transmute: {}\n"}
    command_line(build(tmp_path, tree, flags=""), "--format", "html", "-o", tmp_path / "report")
    rebuilt = (tmp_path / "report/files" / name).as_uri()
    visit(browser, f"{rebuilt}#{anchor}")
    assert find(browser, "tr:has(+ tr details.chosen) th").text == str(line_of(text, "w(i) = 3") - 1)
    visit(browser, f"{rebuilt}#loop-gone-i-000000-000000")
    assert "is not in this report" in texts(browser, "#missing")[0]


def test_a_narrow_window_is_readable(browser):
    overlaps = """
        const boxes = [...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())
            .map((each) => each.getBoundingClientRect());
        const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom && b.top < a.bottom;
        const page = document.documentElement;
        const overlap = boxes.some((a) => boxes.some((b) => a !== b && meet(a, b)));
        return boxes.length < 2 || overlap || page.scrollWidth > page.clientWidth"""
    browser.set_window_size(800, 900)
    try:
        for tab in ("loops", "findings", "files"):
            find(browser, f"[data-tab={tab}]").click()
            assert not browser.execute_script(overlaps, ".list th button")
            assert tab == "files" or find(browser, f"#{tab} .why").size["width"] > 500
        follow(browser, f"races.f90:{SHIFTED}")
        assert not browser.execute_script(overlaps, ".top > *, .code thead th")
    finally:
        browser.set_window_size(1400, 1000)
