"""The verifier, given texts in place of trees."""

from psybuild.fortran.tree import read_tree
from psybuild.verify.api import Options, verify


def verify_text(text, *, original=None, fixed_form=False, original_fixed_form=False, storage=(), **options):
    result = read_tree(text, fixed_form)
    before = None if original is None else read_tree(original, original_fixed_form)
    return verify(result, before, storage, Options(**options))
