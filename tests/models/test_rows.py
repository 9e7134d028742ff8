import tracemalloc

import numpy as np

from stratafit.models.rows import Rows


def test_a_few_rows_of_a_slice_are_taken_without_copying_the_rest():
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(100_000, 10)))
    training, places = Rows(x, x[:, 0]).take(slice(80_000)), np.array([79_999, 3, 3])
    tracemalloc.start()
    try:
        taken = training.take(places)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < x.nbytes / 100
    assert taken.x.flags.f_contiguous
    np.testing.assert_array_equal(taken.x, x[places])
    np.testing.assert_array_equal(taken.y, x[places, 0])
