import pickle
import subprocess
import sys


def test_a_program_that_cannot_be_imported_ends_with_its_traceback_in_the_log(tmp_path):
    (tmp_path / "broken.py").write_text("import a_library_that_is_missing")
    orders = pickle.dumps((tmp_path / "log", {}, ()))
    command = [sys.executable, "-m", "secondline.pipeline.standby", "broken"]
    assert subprocess.run(command, input=orders, cwd=tmp_path, check=False, timeout=60).returncode == 1
    assert "No module named 'a_library_that_is_missing'" in (tmp_path / "log").read_text()
