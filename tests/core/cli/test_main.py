import pytest

from spgan_addon.core.batch import writer
from trainer.cli import main


@pytest.mark.parametrize("verbose", [False, True])
def test_error_is_the_last_line_and_only_verbose_adds_a_traceback(verbose, tmp_path, capsys):
    arguments = ["generate", "--model=absent", f"--out={tmp_path}"]
    assert main(arguments + ["--verbose"] * verbose) == 1
    stderr = capsys.readouterr().err
    assert stderr.splitlines()[-1].startswith("spgan: error: absent: no such model")
    assert stderr.count("spgan: error:") == 1
    assert ("Traceback" in stderr) == verbose


def test_progress_counts_skipped_files_and_goes_to_stderr(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(writer, "LOG_REFRESH_SECONDS", 0)
    assert main(["generate", "--seeds=0", f"--out={tmp_path}"]) == 0
    capsys.readouterr()
    assert main(["generate", "--seeds=0-2", f"--out={tmp_path}"]) == 0
    output = capsys.readouterr()
    assert "3/3" in output.err
    assert output.out == f"Wrote 2 files to {tmp_path}; 1 were there already\n"
