import os
from pathlib import Path

# Tests run side by side, one core each. This must come before NumPy loads.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def open_data():
    """The folder of open data files."""
    folder = os.environ.get("SECONDLINE_TEST_DATA")
    if not folder:
        pytest.skip("SECONDLINE_TEST_DATA is not set")
    return Path(folder).resolve()
