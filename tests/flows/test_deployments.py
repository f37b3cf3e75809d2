"""A real Prefect server and worker, and `polarcore schedule`."""

import ipaddress
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import rigs
from runs import family, free_port, polarcore, program, started, wait_for

from polarcore.flows.environment import NO_TELEMETRY
from polarcore.runs.pipeline import STAGES
from polarcore.store.status import read_status

pytestmark = pytest.mark.slow


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.env = NO_TELEMETRY | {"PREFECT_HOME": str(folder / "home"), "PREFECT_API_URL": self.url}

    def start(self, *arguments, **env):
        return started("prefect", *arguments, log=self.folder / "log", env=self.env | env)

    def has(self, route):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/{route}", trust_env=False).is_success

    def find(self, kind, **filters):
        return httpx.post(f"{self.url}/{kind}/filter", json=filters, trust_env=False, timeout=60).json()

    def run(self, deployment, **parameters):
        """Run a deployment to its end."""
        (found,) = self.find("deployments", deployments={"name": {"any_": [deployment]}})
        body = {"parameters": {name: str(value) for name, value in parameters.items()}}
        created = httpx.post(f"{self.url}/deployments/{found['id']}/create_flow_run", json=body, trust_env=False)
        ended = {
            "id": {"any_": [created.json()["id"]]},
            "state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}},
        }
        return wait_for(lambda: self.find("flow_runs", flow_runs=ended), seconds=400, pause=1)[0]

    def of_run(self, kind, run):
        return self.find(kind, flow_runs={"id": {"any_": [run["id"]]}})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("prefect"))
    with server.start("server", "start", "--host", "127.0.0.1", "--port", server.port, "--no-ui"):
        wait_for(lambda: server.has("health"), pause=0.5)
        yield server


def test_prefect_yaml_deploys_three_flows_that_a_worker_runs(server, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", tmp_path)
    session, out = rigs.session_copy(tmp_path / "inbox/alice"), tmp_path / "out"
    with server.start("worker", "start", "--pool", "polarcore", "--type", "process", PREFECT_WORKER_QUERY_SECONDS="1"):
        wait_for(lambda: server.has("work_pools/polarcore"), pause=0.5)
        deploy = [program("prefect"), "--no-prompt", "deploy", "--all"]
        subprocess.run(deploy, cwd=tmp_path, env=os.environ | server.env, check=True)

        run = server.run("session", session=session, out=out)
        assert (run["state"]["type"], run["state"]["message"]) == ("COMPLETED", "1 processed")
        assert run["name"].startswith("alice, ")
        wait_for(lambda: len(server.of_run("task_runs", run)) == len(STAGES), pause=1)
        assert {task["name"].rpartition(": ")[2] for task in server.of_run("task_runs", run)} == set(STAGES)
        assert {artifact["type"] for artifact in server.of_run("artifacts", run)} == {"progress", "table"}

        (tmp_path / "inbox/bob").mkdir()
        (tmp_path / "inbox/bob/left.mp4").touch()
        state = server.run("inbox", inbox=tmp_path / "inbox", out=out)["state"]
        assert state["type"] == "FAILED" and re.match(
            "(?s)1 up to date, 1 failed\nbob: .*no right view", state["message"]
        )

        assert server.run("study-videos", results=out, out=tmp_path / "study")["state"]["type"] == "COMPLETED"
        assert list((tmp_path / "study").rglob("*.mp4"))


def test_process_reports_to_the_users_server_also_when_it_is_stopped(server, long_session, tmp_path):
    command = ("process", long_session, "--out", tmp_path / "out", "--label", "stopped")
    with started("polarcore", *command, log=tmp_path / "log", env=server.env) as run:
        wait_for(lambda: list(tmp_path.glob("out/*/.work/marks/ingest/*.json")))
        run.terminate()
        run.wait(timeout=3)
    (flow_run,) = server.find("flow_runs", flow_runs={"name": {"like_": "(stopped)"}})
    assert flow_run["state"]["type"] == "CANCELLED"


def test_a_server_that_is_not_there_is_a_clear_error(tmp_path):
    run = polarcore("process", rigs.session(), "--out", tmp_path / "out", env=os.environ | Server(tmp_path).env)
    assert run.returncode == 1 and "no Prefect server answers" in run.stderr and "Traceback" not in run.stderr


def test_schedule_picks_up_a_session_that_is_dropped_in_later(tmp_path):
    inbox, out, log = tmp_path / "inbox", tmp_path / "out", tmp_path / "log"
    inbox.mkdir()
    command = ("schedule", inbox, "--out", out, "--cron", "* * * * *", "--port", 0)
    with started("polarcore", *command, log=log) as schedule:
        wait_for(lambda: "Next runs" in log.read_text())
        assert "already writes" in polarcore(*command).stderr
        address = re.search(r"http://127\S+", log.read_text())[0]
        assert "<html" in httpx.get(address, trust_env=False, follow_redirects=True).text.lower()
        password = tuple((out / ".prefect/password").read_text().strip().split(":"))
        answers = [httpx.get(f"{address}/api/admin/version", auth=auth, trust_env=False) for auth in (None, password)]
        assert [answer.status_code for answer in answers] == [401, 200]
        rigs.session_copy(inbox / "alice")
        wait_for(lambda: "1 processed" in log.read_text(), seconds=400)
        assert read_status(next(out.glob("*/session.zarr")).parent).state == "finished"
        sockets = [socket for process in family(schedule) for socket in process.net_connections("inet")]
        ends = {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
        assert ends and all(ipaddress.ip_address(end).is_loopback for end in ends)
        schedule.send_signal(signal.SIGTERM)
        schedule.wait(timeout=3)
        wait_for(lambda: not family(schedule), seconds=0.5)
    assert "Traceback" not in log.read_text() and "INFO" not in log.read_text()
