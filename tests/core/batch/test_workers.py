import sys

from spgan_addon.core.batch import workers, writer
from trainer.cli import main

# Completes any task but 2, on which it exits.
WORKER_SCRIPT = f"""
import sys
for line in sys.stdin:
    if int(line) == 2:
        break
    print("noise", {workers.CONFIRMATION!r}, sep="\\n", flush=True)
"""


def test_the_task_of_a_failed_worker_is_returned_as_incomplete():
    command = sys.executable, "-c", WORKER_SCRIPT
    results = sorted(workers.run_in_workers(command, 2, iter(range(5))))
    assert results == [(task, task != 2) for task in range(5)]
    results = sorted(workers.run_in_workers(command, 1, iter(range(5))))
    assert results == [(task, task < 2) for task in range(5)]
    assert list(workers.run_in_workers(["no such program"], 2, iter([1]))) == [(1, False)]


def test_workers_write_the_same_files_as_one_process(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MIN_TASKS_PER_WORKER", 1)
    arguments = ["generate", "--seeds=0-3", "--surface", "--format=glb"]
    assert main([*arguments, "--jobs=1", f"--out={tmp_path / 'single'}"]) == 0
    # With this, the parent process cannot write a file itself.
    monkeypatch.delattr(writer.BatchWriter, "_write_each_file")
    assert main([*arguments, "--jobs=2", f"--out={tmp_path / 'parallel'}"]) == 0
    single, parallel = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("single", "parallel")
    )
    assert single == parallel and len(single) == 5
