import pytest

from dqn.runtime import limits


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    def lay_out(membership, files):
        for name, content in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)

    monkeypatch.setattr(limits, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(limits, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    return lay_out


def test_a_limit_on_a_parent_group_binds(cgroup):
    files = {
        "job/step/memory.max": "max\n",
        "job/memory.max": "5000\n",
        "job/step/cpu.max": "max 100000\n",
        "cpu.max": "250000 100000\n",
    }
    cgroup("0::/job/step\n", files)
    assert (limits.usable_memory(), limits.usable_cores()) == (5000, 3)


def test_version_1_groups(cgroup):
    files = {
        "memory/memory.limit_in_bytes": "7000\n",
        "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
        "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    }
    cgroup("4:memory:/docker/abc\n3:cpu,cpuacct:/\n", files)
    assert (limits.usable_memory(), limits.usable_cores()) == (7000, 8)
