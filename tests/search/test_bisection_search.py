"""Bisection's search, against faults whose place is known."""

import itertools
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psybuild.search.bisection.search import BAD, GOOD, UNTESTABLE, FailsAnywayError, NothingFailsError, Search


def search(tops, trial):
    searching = Search(tuple(tops), (1,) * len(tops), trial)
    found = {each.file: each.bad[each.file] for each in searching.run()}
    return found, sum(map(len, searching.history.values()))


@given(st.data(), st.lists(st.integers(1, 40), min_size=1, max_size=300), st.integers(1, 3))
def test_it_finds_faults_that_fail_only_together_in_logarithmic_time(data, tops, together):
    files = data.draw(st.sets(st.integers(0, len(tops) - 1), min_size=1, max_size=together))
    faults = {file: data.draw(st.integers(1, tops[file])) for file in files}
    found, runs = search(tops, lambda rungs: BAD if all(rungs[f] >= rung for f, rung in faults.items()) else GOOD)
    assert found == faults
    assert runs <= 5 + sum(math.ceil(math.log2(len(tops))) + math.ceil(math.log2(tops[f])) + 4 for f in faults)


def test_a_test_that_fails_half_the_time_is_repeated():
    def attempt(seed):
        chance = random.Random(seed)
        return search([6] * 30, lambda rungs: BAD if rungs[17] >= 4 and chance.random() < 0.5 else GOOD)[0]

    assert sum(attempt(seed) == {17: 4} for seed in range(60)) >= 57


def test_builds_that_cannot_be_tested_are_stepped_round():
    assert search([9], lambda rungs: UNTESTABLE if rungs[0] in (4, 5) else BAD if rungs[0] >= 7 else GOOD)[0] == {0: 7}


@pytest.mark.parametrize(("result", "error"), [(GOOD, NothingFailsError), (BAD, FailsAnywayError)])
def test_there_may_be_no_culprit(result, error):
    with pytest.raises(error):
        search([3] * 5, lambda rungs: result)


def test_one_stray_failure_blames_no_innocent_file():
    def attempt(stray):
        runs = itertools.count()
        return search([3] * 8, lambda rungs: BAD if (next(runs) == stray) | (rungs[6] >= 2) else GOOD)[0]

    assert all(attempt(stray) == {6: 2} for stray in range(20))
    runs = itertools.count()
    with pytest.raises(NothingFailsError):
        search([3] * 8, lambda rungs: GOOD if next(runs) else BAD)


def test_each_of_two_faults_is_found_in_turn():
    searching = Search((4,) * 9, (1,) * 9, lambda rungs: BAD if rungs[2] >= 3 or rungs[7] >= 2 else GOOD)
    first = searching.run()
    assert searching.fails_without(first)
    second = searching.run()
    assert not searching.fails_without(second)
    assert [(each.file, each.bad[each.file]) for each in first + second] == [(2, 3), (7, 2)]
