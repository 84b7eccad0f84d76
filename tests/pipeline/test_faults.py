import resource
import signal
import socket

import psutil
import pytest
from support.study import WAIT_AT_GATE, Study, loans

pytestmark = pytest.mark.servers


def statuses(study):
    client = study.mlflow()
    runs = client.search_runs([client.get_experiment_by_name("loans").experiment_id], order_by=["start_time"])
    return [run.info.status for run in runs]


def test_kill_and_ctrl_c_leave_nothing_behind_and_the_same_command_resumes(tmp_path):
    study = Study(tmp_path)
    study.add_check("data.first")
    # It waits in compiled code that holds the interpreter, where no Python thread could end the worker.
    hold = 'import ctypes\nwhile not (HERE / "open").exists(): ctypes.PyDLL(None).sleep(1000)'
    shared = "SHARED = Resource(name='shared', measure=lambda context: (HERE / 'shared.calls').open('a').write('1 '))"
    study.add_check("drift.gate", hold, more="needs=[SHARED]", header=shared)

    with study.start_run() as running:
        running.until((tmp_path / ".secondline/prefect/prefect.db").exists)
        running.family()
        running.process.kill()
        running.finish(-signal.SIGKILL)

    with study.start_run() as running:
        running.until(lambda: study.calls("gate") and study.mlflow().get_experiment_by_name("loans"))
        running.until(lambda: statuses(study)[-1:] == ["RUNNING"])
        assert len(running.family()) >= 5
        running.process.kill()
        running.finish(-signal.SIGKILL)
    killed = len(statuses(study))

    with study.start_run() as running:
        running.until(lambda: len(study.calls("gate")) == 2 and len(statuses(study)) > killed)
        running.signal(signal.SIGINT)
        output = running.finish(130, within=30)
    assert "The same command resumes" in output and "Traceback" not in output
    assert set(statuses(study)) == {"KILLED"}

    (tmp_path / "open").touch()
    assert "Reused" in study.run()
    assert (len(study.calls("first")), len(study.calls("shared")), len(study.calls("gate"))) == (1, 1, 3)
    assert study.results()["metrics"] == study.in_process().metrics
    assert statuses(study)[-1] == "FINISHED"
    flow_runs = study.prefect_rows("select state_type from flow_run order by created")
    assert flow_runs == [("CRASHED",), ("CRASHED",), ("COMPLETED",)]
    assert not study.prefect_rows("select name from task_run where state_type in ('RUNNING', 'PENDING')")
    assert not list((tmp_path / ".secondline/running").iterdir())


def test_lost_workers_hangs_and_crashes_fail_only_their_own_stages(tmp_path):
    study = Study(tmp_path, time_limit=15, memory_limit="800MB")
    # A child that outlives it keeps its connection to the scheduler open.
    dying = "os.kill(os.getpid(), 9) if os.fork() else time.sleep(1000)"
    study.add_check("data.dies_once", f'if len((HERE / "dies_once.calls").read_text().split()) == 1: {dying}')
    study.add_check("gdf.greedy", "hoard = b'x' * 800_000_000\ntime.sleep(1000)")
    study.add_check("drift.hangs", "import ctypes\nctypes.PyDLL(None).sleep(1000)")
    study.add_check("robustness.crashes", "float('ACC-1-00007')")

    output = study.run("--fail-on", "info", status=3, PREFECT_SERVER_API_AUTH_STRING="ann:s3cret")

    stages = study.results()["stages"]
    assert {name: stage["status"] for name, stage in stages.items()} == {
        **dict.fromkeys(["data", "performance"], "done"),
        **dict.fromkeys(["gdf", "drift", "robustness"], "failed"),
    }
    assert [len(study.calls(name)) for name in ("dies_once", "greedy", "hangs", "crashes")] == [2, 2, 1, 1]
    assert "lack of memory" in stages["gdf"]["reason"]
    assert "time limit of 15 seconds" in stages["drift"]["reason"]
    assert "could not convert string to float: '[private]'" in stages["robustness"]["reason"]
    assert study.task_states() == {
        **dict.fromkeys(["data.dies_once", "performance.metrics"], "COMPLETED"),
        **dict.fromkeys(["gdf.greedy", "drift.hangs", "robustness.crashes"], "FAILED"),
    }
    [log] = (tmp_path / ".secondline/logs").iterdir()
    assert str(log) in output and "Traceback" not in output
    assert "crashes.py" in log.read_text() and "hangs.py" in log.read_text()
    assert not study.files_holding("Traceback (most", "out", "mlruns")
    assert not study.files_holding("ACC-1-00007", "out", "mlruns", ".secondline/logs", ".secondline/prefect")
    assert statuses(study) == ["FAILED"]


def test_two_runs_at_once_and_then_a_full_disk(tmp_path):
    study = Study(tmp_path)
    study.add_check("data.gate", WAIT_AT_GATE)
    loans(200, 5).to_csv(tmp_path / "other.csv", index=False)
    (tmp_path / "other.yaml").write_text((tmp_path / "plan.yaml").read_text().replace("test.csv", "other.csv"))

    with study.start_run() as one, study.start("run", "other.yaml", "--out", "other", "--workers", 1) as two:
        one.until(lambda: len(study.calls("gate")) == 2 or two.process.poll() is not None)
        assert "A run is using the cache" in study.command("cache", "clear", status=4)
        (tmp_path / "open").touch()
        one.finish()
        two.finish()
    for out, rows in {"out": 300, "other": 200}.items():
        results = study.results(out)
        assert results["subject"]["rows"]["test"] == rows
        assert study.mlflow().get_run(results["mlflow"]["run_id"]).data.metrics.items() >= results["metrics"].items()
        assert list(study.task_states(out).values()) == ["COMPLETED"] * 2

    # A limit on the size of files fails a write part of the way through, as a full disk does.
    whole = {file: file.read_bytes() for file in (tmp_path / "out").iterdir() if file.is_file()}
    (tmp_path / "open").unlink()
    study.set(seed=1)
    with study.start_run() as running:
        running.until(lambda: len(study.calls("gate")) == 3 and len(statuses(study)) == 3)
        psutil.Process(running.process.pid).rlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
        (tmp_path / "open").touch()
        output = running.finish(4)
    assert (
        output.splitlines()[-1] == "secondline: The results cannot be written in out: File too large. The work is kept."
    )
    assert {file: file.read_bytes() for file in (tmp_path / "out").iterdir() if file.is_file()} == whole
    study.run()
    assert study.results()["seed"] == 1 and len(study.calls("gate")) == 3


def test_what_cannot_work_is_refused_in_one_line_before_any_server_starts(tmp_path):
    study = Study(tmp_path)
    (tmp_path / "file").touch()
    assert (
        study.run(out="file/out", status=2)
        == "secondline: The result folder file/out cannot be written: Not a directory.\n"
    )

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        down = {"MLFLOW_TRACKING_URI": f"http://ann:s3cret@{address}", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
        assert study.run(status=4, **down).splitlines() == [
            f"Using the MLflow store at http://ann:***@{address}.",
            f"secondline: The MLflow store at http://ann:***@{address} cannot be used: Connection refused.",
        ]
        output = study.run(status=4, PREFECT_API_URL=f"http://{address}/api")
        assert output.endswith(f"The Prefect server at http://{address}/api cannot be reached: Connection refused.\n")

    study.set(data=study.plan["data"] | {"target": "bda"})
    assert len(study.run(status=2).splitlines()) == 1
    assert not (tmp_path / ".secondline/prefect/prefect.db").exists() and not (tmp_path / "out").exists()


def test_a_model_that_sets_a_variable_and_forks_on_loading_is_the_same_in_the_workers(tmp_path):
    study = Study(tmp_path, model={"function": "score.py:score", "features": ["income", "debt"]})
    (tmp_path / "score.py").write_text(
        "import os, time\n"
        "os.environ['BASE_RATE'] = '0.3'\n"
        "command = os.getpid()\n"
        "if not os.fork():\n"
        "    while os.getppid() == command: time.sleep(0.05)\n"
        "    os._exit(0)\n"
        "def score(rows): return [float(os.environ.get('BASE_RATE', 0.9))] * len(rows)\n"
    )
    study.add_check("data.same", "assert context.case.model.score(context.case.test)[0] == 0.3")
    with study.start_run() as running:
        running.finish(0, within=120)
    assert study.results()["stages"]["data"]["status"] == "done"
