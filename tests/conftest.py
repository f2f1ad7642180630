import pytest
import torch
from hypothesis import settings

pytest.register_assert_rewrite("tests.support.runs")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # test workers run side by side


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(autouse=True)
def _short_probe(monkeypatch):
    """The default probe plays a thousand steps, which most tests have no use for."""
    monkeypatch.setattr("dqn.envs.probe.COUNT", 32)
