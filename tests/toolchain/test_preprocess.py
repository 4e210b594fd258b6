"""Preprocessing by the real compilers, and the map back to the lines that were written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psybuild.errors import PsybuildError
from psybuild.source_maps import located_lines
from psybuild.toolchain.compiler import identify
from psybuild.toolchain.flags import understand
from psybuild.toolchain.preprocess import MAX_BYTES, preprocess
from support import need, write


@pytest.fixture(params=["gfortran", "flang-22"])
def cpp(request, tmp_path):
    toolchain = identify((need(request.param),))

    def placed(tree, *flags):
        """Each statement of the first file, without blanks, with where it was written."""
        write(tmp_path, tree)
        result = preprocess(toolchain, str(tmp_path / next(iter(tree))), str(tmp_path), understand(flags))
        found = enumerate(result.text.decode().lower().replace(" ", "").splitlines(), 1)
        return {text: str(result.origins.place(number)) for number, text in found if text}

    placed.family = toolchain.identity.family
    return placed


def test_the_compilers_own_macros_and_the_users(cpp):
    source = "#ifdef _OPENMP\na = N\n#endif\n#ifdef __GFORTRAN__\nb = 1\n#elif defined(__flang__)\nb = 2\n#endif\n"
    vendor = {"gnu": {"b=1": "a.F90:5"}, "llvm": {"b=2": "a.F90:7"}}[cpp.family]
    assert cpp({"a.F90": source}) == vendor
    assert cpp({"a.F90": source}, "-fopenmp", "-DN=3", "-c", "-o", "a.o") == {"a=3": "a.F90:2", **vendor}


def test_lines_map_through_headers_and_include_lines(cpp, tmp_path):
    tree = {
        "d/a.F90": '#include "one.h"\na = 1\n#if 0\n' + "\n" * 30 + "#endif\n  INCLUDE 'two.inc' ! more\nd = 4\n",
        "d/one.h": "\nb = 2\n",
        "inc/two.inc": "\n\nc = 3\n",
    }
    found = cpp(tree, f"-I{tmp_path}/inc")
    assert [found[each] for each in ("a=1", "b=2", "c=3", "d=4")] == [
        "d/a.F90:2",
        "d/one.h:2",
        "inc/two.inc:3",
        "d/a.F90:36",
    ]


def test_a_lower_case_suffix_is_not_preprocessed_unless_the_flags_say_so(cpp):
    assert cpp({"a.f90": "a = N\n"}, "-DN=3") == {"a=n": "a.f90:1"}
    assert cpp({"a.f90": "a = N\n"}, "-DN=3", "-cpp") == {"a=3": "a.f90:1"}


def test_an_mpi_header_is_found_through_the_wrapper(tmp_path):
    write(tmp_path, {"a.f90": "include 'mpif.h'\n"})
    result = preprocess(identify((need("mpif90"),)), str(tmp_path / "a.f90"), str(tmp_path), understand(()))
    assert b"MPI_COMM_WORLD" in result.text


@pytest.mark.parametrize(
    ("tree", "place", "message"),
    [
        ({"a.F90": '\n#include "gone.h"\n'}, "a.F90:2", "gone.h"),
        ({"a.F90": '#include "b.h"\n', "b.h": "\n\n#error no precision\n"}, "b.h:3", "no precision"),
        ({"a.f90": "\ninclude 'gone.inc'\n"}, "a.f90:2", "add its directory with -I"),
        ({"a.f90": "include 'b.inc'\n", "b.inc": "include 'b.inc'\n"}, "b.inc:1", "includes itself"),
        ({"a.F90": "a = 1\n".encode("utf-16")}, "a.F90", "UTF-8"),
        ({"a.F90": b"!" * (MAX_BYTES + 1)}, "a.F90", "limit"),
    ],
)
def test_a_mistake_is_named_with_its_line(cpp, tree, place, message):
    with pytest.raises(PsybuildError, match=message) as failure:
        cpp(tree)
    assert f"/{place}: error" in str(failure.value)


@given(
    st.lists(st.tuples(st.text('ab /\\"é#', min_size=1, max_size=6), st.integers(1, 10**6), st.integers(0, 3))),
    st.sampled_from(['# {1} "{0}"', '# {1} "{0}" 1 3', '#line {1} "{0}"', '#line "{0}" {1}']),
    st.sampled_from(["\n", "\r\n"]),
)
def test_line_markers_of_every_dialect(runs, marker, ending):
    text, expected = [], []
    for name, first, count in runs:
        text += [marker.format(name.replace("\\", "\\\\").replace('"', '\\"'), first), *["x = 1"] * count]
        expected += [f"{name}:{first + offset}" for offset in range(count)]
    found = located_lines.split(ending.join(text).encode(), "top")
    origins = located_lines.origins_of(found)
    count = sum(len(run.lines) for run in found)
    assert [str(origins.place(number)) for number in range(1, count + 1)] == expected
