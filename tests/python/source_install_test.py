import sys
from pathlib import Path

from tests.python.installing import Environment


def test_pip_builds_it_from_a_git_url(tmp_path):
    environment = Environment(sys.executable, tmp_path)
    environment.install(f"git+{Path('bazelw').resolve().parent.as_uri()}")
    environment.check_main_job()
