"""Generated models, with arrays in every kind of storage, which the host keeps using, give their serial answers."""

import pytest

from offload.fuzzing import HINTS, differing


@pytest.mark.parametrize(("device", "first", "hints"), [("acc", 12, HINTS), ("omp", 1048, ""), ("flang", 2012, HINTS)])
def test_no_generated_model_differs(device, first, hints, tmp_path):
    wrong, counts = differing(tmp_path, device, range(first, first + 5), hints)
    assert wrong == []
    assert all(counts[each] for each in ("offload", "the host uses it", "the host writes it"))
