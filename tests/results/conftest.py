import pytest
from written_runs import WrittenRun


@pytest.fixture
def run(tmp_path):
    return WrittenRun(tmp_path)
