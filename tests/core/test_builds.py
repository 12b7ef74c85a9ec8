import os
import subprocess
import sys


def run(code, **environment):
    command = [sys.executable, "-P", "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_the_environment_picks_the_build():
    code = "import kdecore; print(kdecore.core.build())"
    assert run(code, KDECORE_BUILD="baseline").stdout == "baseline\n"
    assert "runs only ['baseline'" in run(code, KDECORE_BUILD="sse9").stderr


def test_import_loads_no_extra():
    loaded = set(run("import sys, kdecore; print(*sys.modules)").stdout.split())
    assert "kdecore" in loaded
    assert not loaded & {"scipy.stats", "matplotlib", "sklearn", "dask", "pandas"}
