import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import nbformat
import pandas as pd
import pytest
from samples import SPEN, spen

from helpers.errors import InputError
from helpers.settings import parse_yaml
from helpers.sweep import read_grid, sweep

PARAMETERS = 'x = 1\nlabel = "a"\nquick = False\nscratch = ""\noutput_dir = "."'
# Each run leaves a mark in `scratch`, and waits while a file named `hold` is there.
BODY = """
import json, os, pathlib, time
pathlib.Path(scratch, f"ran-{x}-{os.getpid()}-{os.getpgid(os.getppid())}").touch()
while pathlib.Path(scratch, "hold").exists():
    time.sleep(0.05)
pathlib.Path(output_dir, "metrics.json").write_text(json.dumps({"inverse": 1 / x}))
"""


@pytest.fixture
def write_grid(tmp_path):
    cells = [
        nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(BODY),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), tmp_path / "n.ipynb"
    )

    def write(lines, encoding="utf-8"):
        text = f"notebook: n.ipynb\nfixed:\n  scratch: {tmp_path}\ngrid:\n  {lines}\n"
        (tmp_path / "grid.yaml").write_text(text, encoding)
        return tmp_path / "grid.yaml"

    return write


def test_a_failure_loses_nothing_and_a_restart_repeats_only_it(write_grid, tmp_path):
    grid = write_grid("x: [2, 0, 4]\n  label: =1+1")
    first = spen("sweep", grid, "--out", tmp_path / "out")
    assert first.returncode == 1
    assert "ZeroDivisionError" in first.stderr
    assert "Traceback" not in first.stderr
    assert len(list(tmp_path.glob("out/*/n.ipynb"))) == 3
    table, failures = sweep(grid, tmp_path / "out")
    assert (len(failures), len(list(tmp_path.glob("ran-*")))) == (1, 4)
    results = pd.read_csv(table)
    assert results["status"].tolist() == ["finished", "failed", "finished"]
    assert results["inverse"].dropna().tolist() == [0.5, 0.25]
    assert set(results["label"]) == {"'=1+1"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("lable: [a]", "Did you mean 'label'"),
        ("x: 1, 2", "takes a number"),
        ("quick: [no]", "true or false"),
        ("x: []", "0 runs"),
        ("x: [1]\n  x: [2]", "twice"),
        ("x: [1", "Not valid YAML"),
        ("x: [1]\ngird: 2", "Did you mean 'grid'"),
    ],
)
def test_mistakes_are_found_before_anything_runs(write_grid, tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        sweep(write_grid(lines), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_grids_saved_on_windows_read_the_same(write_grid, encoding):
    assert read_grid(write_grid("label: [é]", encoding))[1][0]["label"] == "é"


def test_yaml_values_mean_what_they_say():
    assert parse_yaml("[3e-4, NO, 012, 1:30, 2027-01-02, true, null, -2, .5]") == [
        3e-4,
        "NO",
        "012",
        "1:30",
        "2027-01-02",
        True,
        None,
        -2,
        0.5,
    ]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_a_killed_dask_worker_loses_no_run(write_grid, tmp_path):
    dask, listing = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    (tmp_path / "hold").touch()
    with ExitStack() as stack:

        def start(*command):
            process = subprocess.Popen(command, start_new_session=True, cwd=tmp_path)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start(*dask, "scheduler", "--port", "0", "--scheduler-file", listing, *local)
        address = wait_for(lambda: listing.exists() and parse_yaml(listing.read_text()))["address"]
        for _ in range(2):
            start(*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local)
        client = start(
            *SPEN, "sweep", write_grid("x: [1, 2, 4]"), "--out", "out", "--scheduler", address
        )
        busy = wait_for(lambda: next(tmp_path.glob("ran-*"), None))
        os.killpg(int(busy.name.split("-")[-1]), signal.SIGKILL)
        (tmp_path / "hold").unlink()
        assert client.wait(90) == 0
    assert pd.read_csv(tmp_path / "out/results.csv")["inverse"].tolist() == [1, 0.5, 0.25]
    assert len(list(tmp_path.glob("ran-*"))) == 4
