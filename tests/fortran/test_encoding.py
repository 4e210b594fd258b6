"""Bytes become text and come back whole, and an accent means nothing to the reader."""

import codecs
import random

import pytest

from psybuild.errors import UsageError
from psybuild.fortran.lexing.encoding import decode, encode, readable
from psybuild.fortran.lexing.source import read_lines
from support import psybuild

ENCODINGS = ["utf-8", "latin-1"]


def statements(data, fixed_form=False):
    return [line.text for line in read_lines(decode(data), fixed_form)]


def test_any_bytes_come_back_whole_and_each_is_one_character():
    generator = random.Random(21)
    samples = [bytes(range(256)), codecs.BOM_UTF8 + "é\r\n".encode(), b"\xed\xb2\x80"]
    samples += [generator.randbytes(generator.randrange(40)) for _ in range(500)]
    for data in samples:
        assert encode(decode(data)) == data
        assert len(decode(data)) == len(data)


def test_no_byte_of_an_accent_is_a_blank_a_digit_a_letter_or_a_line_end():
    text = decode(bytes(range(128, 256)))
    assert text.split() == text.splitlines() == [text.lower()] == [text.upper()] == [text]
    assert not any(character.isalnum() for character in text)


def test_text_from_a_hint_is_written_as_utf8_beside_the_files_own_bytes():
    assert encode(decode(b"! \xe9 ") + "é") == b"! \xe9 \xc3\xa9"


def test_people_are_shown_utf8():
    assert readable(decode("café".encode() + b" \xe9")) == "café \ufffd"


def test_a_byte_order_mark_and_crlf_change_no_statement():
    assert statements(codecs.BOM_UTF8 + b"x = 1\r\nend\r\n") == ["x=1", "end"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_literal_holds_the_files_bytes(encoding):
    assert statements("c = 'voilà'".encode(encoding)) == [f"c='{'voilà'.encode(encoding).hex()}'"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_fixed_form_pads_a_continued_literal_by_bytes(encoding):
    start = "      c = 'é".encode(encoding)
    content = start.ljust(72).partition(b"'")[2] + b"x"
    assert statements(start + b"\n     &x'\n", fixed_form=True) == [f"c='{content.hex()}'"]


def test_a_hollerith_constant_counts_bytes():
    assert statements("      call f(2Hé, 1)\n".encode(), fixed_form=True) == ["callf('c3a9',1)"]


def test_an_error_quotes_an_accent_as_it_was_written():
    with pytest.raises(UsageError, match="'é"):
        statements("!$omp parallel do é(\n".encode())


def test_verify_tells_one_latin1_accent_from_another(tmp_path):
    routine = "subroutine s(c)\ncharacter(1) :: c\nc = '{}'\nend\n"
    (tmp_path / "old.f90").write_bytes(routine.format("é").encode("latin-1"))
    (tmp_path / "new.f90").write_bytes(routine.format("è").encode("latin-1"))
    psybuild("verify", "old.f90", "--original", "old.f90", cwd=tmp_path)
    psybuild("verify", "new.f90", "--original", "old.f90", cwd=tmp_path, status=1)
