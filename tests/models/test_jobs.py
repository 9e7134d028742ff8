import warnings

import pytest

from stratafit.models.jobs import run_jobs


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_job_that_empties_the_warning_filters_leaves_no_trace(n_jobs, recwarn):
    def job():
        warnings.resetwarnings()
        warnings.warn("chatter", stacklevel=1)
        return 7

    before = list(warnings.filters)
    assert run_jobs([job, job], n_jobs) == [7, 7]
    assert warnings.filters == before
    assert not recwarn
