import subprocess
import sys
import time

from detectors.study.runner import run_in_processes, share_machine
from tests.conftest import REPOSITORY
from tests.detectors.study.jobs import act


def test_cores_are_shared_and_the_visible_gpus_taken_in_turn(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,GPU-b")
    shares = [(x["OMP_NUM_THREADS"], x["CUDA_VISIBLE_DEVICES"]) for x in share_machine(3, 16, 2)]
    assert shares == [("5", "4"), ("5", "GPU-b"), ("5", "4")]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert [x["CUDA_VISIBLE_DEVICES"] for x in share_machine(3, 16, 2)] == ["0", "1", "0"]
    assert {x["OMP_NUM_THREADS"] for x in share_machine(4, 2, 0)} == {"1"}


def test_a_process_is_used_again_unless_its_job_failed_and_its_death_harms_no_other(tmp_path):
    """One process waits through all that happens to the other."""
    jobs = [tmp_path / name for name in ("wait", "first", "die", "fail", "go")]
    ends = run_in_processes(act, jobs, [{"CUDA_VISIBLE_DEVICES": x} for x in "01"])
    failures = {job.name: why for job, why in ends if why}
    assert failures.keys() == {"die", "fail"}
    assert "SIGKILL" in failures["die"]
    processes, gpus = zip(*(job.read_text().split() for job in jobs), strict=True)
    assert [processes.index(x) for x in processes] == [0, 1, 1, 3, 4]
    assert gpus == ("0", "1", "1", "1", "1")


def test_workers_end_with_a_killed_parent(tmp_path):
    script = (
        "import sys; from detectors.study.runner import run_in_processes as run; "
        "from tests.detectors.study.jobs import act; list(run(act, sys.argv[1:], [{}]))"
    )
    words = [sys.executable, "-c", script, tmp_path / "wait"]
    with subprocess.Popen(words, cwd=REPOSITORY, stdout=subprocess.PIPE) as parent:
        while not (tmp_path / "wait").exists():
            assert parent.poll() is None
            time.sleep(0.01)
        parent.kill()
        try:  # the output stays open for as long as the worker lives
            assert parent.communicate(timeout=60) == (b"", None)
        finally:
            (tmp_path / "go").touch()
