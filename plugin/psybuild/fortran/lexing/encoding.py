"""A Fortran file's bytes as text, and back. No encoding is guessed, and no byte is lost.

Compilers count bytes, in fixed form's columns and in a Hollerith constant, so each byte is one character. One that is
not ASCII becomes a lone surrogate. Unlike a Latin-1 character, that is never a letter, a digit, a blank or a line end.
"""

_BYTE_ORDER_MARK = "\udcef\udcbb\udcbf"


def decode(data: bytes) -> str:
    return data.decode("ascii", "surrogateescape")


def encode(text: str) -> bytes:
    """The inverse of `decode`. A character that came from elsewhere, such as a hint, is written as UTF-8."""
    return text.encode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """Decoded text as Unicode, for people and PSyclone. What is not UTF-8 is replaced, so never write it back."""
    return text if text.isascii() else encode(text).decode("utf-8", "replace")


def without_byte_order_mark(text: str) -> str:
    """The text with no mark at its start, whether it came from `decode` or from `readable`."""
    return text.removeprefix(_BYTE_ORDER_MARK).removeprefix("\ufeff")
