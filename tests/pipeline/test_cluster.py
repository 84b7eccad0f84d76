import json
import signal
import sys

import pytest
from support.study import WAIT_AT_GATE, Study, eventually, has_ended

from secondline.core.libraries import library_versions
from secondline.pipeline.cluster import obstacle_here
from secondline.pipeline.versions import code_fingerprint

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.mark.servers
def test_a_teams_scheduler_and_workers_give_the_same_figures(tmp_path):
    study = Study(tmp_path / "workspace", benchmarks=["linear", "lightgbm"], stages=["performance"])
    # Only the command can import this: the workers get it by value.
    (tmp_path / "library").mkdir()
    (tmp_path / "library/our_helper.py").write_text("def gate(folder):\n    return (folder / 'open').exists()\n")
    drawing = "draw=lambda result: [charts.Chart('Our chart', charts.bars(TABLE, label='a', value='b', title='B'))]"
    header = f"import pandas, sys\nsys.path.append({str(tmp_path / 'library')!r})\nimport our_helper\n"
    header += "from secondline import charts\nTABLE = pandas.DataFrame({'a': ['x'], 'b': [1.0]})"
    study.add_check("data.ours", "while not our_helper.gate(HERE): time.sleep(0.05)", drawing, header)
    study.add_check("data.more", f"{WAIT_AT_GATE}\nreturn Result(metrics={{'odd (%)': 1.0}})")
    places = [tmp_path / name for name in ("scheduler", "workers", "bare")]
    for place in places:
        place.mkdir()
    file = places[0] / "scheduler.json"

    with study.start("scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file, program=DASK, cwd=places[0]) as one:
        address = json.loads(one.until(lambda: file.exists() and file.read_text()))["address"]
        options = ["worker", address, *LOOPBACK, "--nthreads", 1, "--local-directory", places[1]]

        (places[2] / "secondline.py").write_text("raise ImportError('No module named secondline')")
        with study.start(*options, "--no-nanny", program=DASK, cwd=places[2], PYTHONPATH=str(places[2])) as bare:
            bare.until(lambda: "Registered to" in bare.output)
            assert "needs secondline installed" in study.run("--cluster", address, status=4)
            assert not (study.root / ".secondline/prefect").exists()

        with study.start(*options, "--nworkers", 2, program=DASK, cwd=places[1]) as workers:
            workers.until(lambda: workers.output.count("Registered to") == 2)
            study.set(cluster=address)
            with study.start_run() as running:
                busy = running.until(lambda: study.calls("ours") and study.calls("more")) + study.calls("ours")
                assert len(set(busy)) == 2 and set(busy) <= {each.pid for each in workers.family()}
                running.signal(signal.SIGINT)
                running.finish(130, within=30)
            eventually(lambda: all(map(has_ended, busy)), within=60)
            (study.root / "open").touch()
            output = study.run()

    assert output.startswith(f"Using the Dask scheduler at {address}.")
    try:
        assert study.results()["metrics"] == study.in_process().metrics
    finally:
        del sys.modules["our_helper"]
    assert "Our chart" in (study.root / "out/report.html").read_text()
    assert list((study.root / "mlruns").rglob("data.ours.1.svg"))


def test_a_worker_says_what_it_lacks(tmp_path):
    folder = tmp_path / ".secondline/running/run"
    code, versions = code_fingerprint(), library_versions()
    assert f"cannot write in {tmp_path} " in obstacle_here(code, versions, folder)
    folder.mkdir(parents=True)
    assert obstacle_here(code, versions, folder) == ""
    assert "another version of secondline" in obstacle_here("other", versions, folder)
    assert obstacle_here(code, versions | {"numpy": "1.0"}, folder) == f"needs numpy 1.0, and has {versions['numpy']}"
