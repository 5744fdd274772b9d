import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from spgan_addon.core import SpganError
from spgan_addon.core.batch import manifest


def build_entry(file_name):
    return {"version": 1, "file": file_name, "model_hash": "0", "options": {}}


def test_concurrent_jobs_keep_all_lines(tmp_path):
    job_count = 8
    barrier = threading.Barrier(job_count, timeout=60)

    def record_job(job_index):
        entries = [build_entry(f"{job_index}-{seed}.ply") for seed in range(500)]
        barrier.wait()
        manifest.record_entries(tmp_path, lambda: iter(entries), overwrite=False)
        return [entry["file"] for entry in entries]

    with ThreadPoolExecutor(job_count) as pool:
        expected = [name for names in pool.map(record_job, range(job_count)) for name in names]
    (path,) = tmp_path.iterdir()
    actual = [json.loads(line)["file"] for line in path.read_bytes().splitlines()]
    assert sorted(actual) == sorted(expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("file,seed", "is not a manifest of SP-GAN"),
        ("[1]", "is not a manifest of SP-GAN"),
        (json.dumps(build_entry("a.ply") | {"options": 1}), "is not a manifest of SP-GAN"),
        ('{"version": 2}', "has manifest format 2, and this release reads up to 1"),
    ],
)
def test_unreadable_manifest_is_refused_and_kept(line, message, tmp_path):
    path = tmp_path / "manifest.jsonl"
    path.write_text(line, "utf-8")
    with pytest.raises(SpganError, match=f"manifest.jsonl: {message}"):
        manifest.record_entries(tmp_path, lambda: iter([build_entry("b.ply")]), overwrite=True)
    assert path.read_text("utf-8") == line
