import pytest

from tests.support.runs import Command, words


@pytest.fixture
def command(tmp_path):
    """Starts `python -m dqn.NAME` in the test's own folder, and leaves none running."""
    started = []

    def start(name, *arguments, prepare=None):
        flat = [w for a in arguments for w in (words(a) if isinstance(a, dict) else [a])]
        started.append(Command(name, flat, tmp_path, prepare))
        return started[-1]

    yield start
    for child in started:
        child.process.kill()
