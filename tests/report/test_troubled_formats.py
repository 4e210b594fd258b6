"""The terminal and SARIF on a model in trouble, and verdicts that once misled."""

import json
import re
from collections import Counter

import pytest

from psybuild.report.formats import sarif
from report.browsing import texts, visit
from report.driving import THREAD, build, command_line, loops, report
from report.troubled import NEST, routine


@pytest.fixture
def printed(troubled_model, capfd, monkeypatch):
    monkeypatch.chdir(troubled_model)

    def run(*options, directory="build"):
        capfd.readouterr()
        command_line(directory, *options)
        return capfd.readouterr().out

    return run


def test_a_large_build_gets_an_overview_whose_counts_are_those_of_the_lists(printed):
    overview = printed()
    assert len(overview.splitlines()) < 40 < len(printed("--all").splitlines())
    assert re.findall(r"(?m)^\w.*\?$", overview) == [
        "Is anything wrong?",
        "What was lost?",
        "What is worth doing next?",
    ]
    counts = {kind: int(count) for count, kind in re.findall(r"(?m)^  (\d+) .* \(--kind (\S+)\)$", overview)}
    assert counts == {"violation": 2, "not-proven": 1, "waived": 1, "lost": 1, "dropped-directive": 1, "refused": 1}
    for kind, count in counts.items():
        row = r": remark: " if kind in ("lost", "refused") else r"(?m)\[[a-z-]+\]$"
        assert len(re.findall(row, printed("--kind", kind))) == count, kind


def test_sarif_has_the_same_counts_and_no_alert_for_what_is_waived(printed):
    (run,) = json.loads(printed("--format", "sarif"))["runs"]
    results = run["results"]
    rules = Counter(each["ruleId"] for each in results)
    assert (rules["lost-directive"], rules["refused"], sum(each["level"] == "error" for each in results)) == (1, 1, 2)
    assert "race on 'b'" not in json.dumps(results)
    assert "1 finding that the site waives" in json.dumps(run["invocations"])
    assert len({each["partialFingerprints"]["primaryLocationLineHash"] for each in results}) == len(results)


def test_sarif_keeps_the_most_urgent_results_that_github_takes(troubled_model, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 3)
    command_line(troubled_model / "build", "--format", "sarif", "-o", tmp_path / "r")
    (run,) = json.loads((tmp_path / "r").read_text())["runs"]
    assert [each["level"] for each in run["results"]] == ["error", "error", "warning"]
    for said in (capfd.readouterr().err, json.dumps(run["invocations"])):
        assert re.search("left out of the SARIF: .*1 refused", said)


def test_a_do_concurrent_is_not_both_refused_and_applied(troubled_model):
    (loop,) = loops(report(troubled_model / "build", "--kind", "applied"), "together")
    assert sorted((step["variable"], step["outcome"]) for step in loop["steps"]) == [("i", "refused"), ("j", "applied")]
    assert loops(report(troubled_model / "build", "--kind", "refused"), "together") == []


def test_no_note_points_into_an_installed_site(printed, tmp_path):
    tree = {"src/a.f90": routine("a", NEST.partition("\n")[2]), "site/site.yaml": "extends: cpu-openmp\n"}
    out = build(tmp_path, tree, flags="")
    for options in ((), ("-v",), ("--format", "sarif")):
        assert "global.yaml" not in printed(*options, directory=out)
    assert "parallel applied by the ready-made site" in re.sub(r"\(.*?\)", "", printed("-v", directory=out))


def test_a_routine_that_was_copied_still_has_its_loops(tmp_path):
    text = f"module m\ncontains\n{routine('by_hand', NEST)}end module\n"
    tree = {"src/m.f90": text, "site/transmute/global.yaml": "- {at: routines, hints: [preserve, inline]}\n"}
    found = loops(report(build(tmp_path, tree, flags="")))
    assert [each["verdict"] for each in found] == ["threaded, by the source", "inside a threaded loop"]


def test_the_authors_end_if_is_not_marked_as_the_scripts(chromium, tmp_path):
    # Between two directives there are only lines that are common in the file.
    block = "if (n > 1) then\ndo i = 1, n\nif (n > 0) then\na(i, {0}) = 0\nend if\nend do\nend if\n"
    text = routine("long", "".join(block.format(each) for each in range(1, 31)))
    out = build(tmp_path, {"src/long.f90": text, "site/transmute/global.py": THREAD}, "--verify=off", flags="")
    command_line(out, "--format", "html", "-o", tmp_path / "report")
    browser = visit(chromium, next(tmp_path.glob("report/files/*.html")).as_uri())
    assert "against a pass with no script" in texts(browser, ".change summary")[0]
    added = texts(browser, ".added")
    assert len(added) == 60 and all(line.startswith("!$omp") for line in added)
