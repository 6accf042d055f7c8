import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hypersar.util import cgroups, limits
from hypersar.util.cores import one_blas_thread

MIB = 2**20


@pytest.mark.parametrize(
    ("groups", "files", "environment"),
    [
        ("0::/", {"memory.max": 64 * MIB}, {}),
        ("0::/job/step", {"job/memory.max": 64 * MIB, "job/step/memory.max": "max"}, {}),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 64 * MIB}, {}),
        (
            "4:memory:/slurm/job_1",
            {
                "memory/memory.limit_in_bytes": 2**63,
                "memory/slurm/job_1/memory.limit_in_bytes": 64 * MIB,
            },
            {},
        ),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "64"}),
        (
            "0::/",
            {},
            {"SLURM_MEM_PER_NODE": "0", "SLURM_MEM_PER_CPU": "16", "SLURM_CPUS_ON_NODE": "4"},
        ),
    ],
)
def test_a_containers_or_a_jobs_limit_is_found(tmp_path, monkeypatch, groups, files, environment):
    for name, limit in {"own": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    monkeypatch.setattr(cgroups, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cgroups, "CGROUP", tmp_path)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert limits.host_memory() == 64 * MIB


def test_blas_gets_its_threads_back_only_when_the_last_holder_leaves():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    held = type(one_blas_thread)()
    with threadpool_limits(2, "blas"):
        before = threads()
        with held:
            with held:
                assert threads() == {1}
            assert threads() == {1}
        assert threads() == before != {1}
