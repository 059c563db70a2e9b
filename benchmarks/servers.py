"""The servers that benchmarks start, each on a free loopback port."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
from numpy.typing import NDArray

_ROOT = Path(__file__).parents[1]
# Long enough for svmd's first start, which compiles the solver.
_START_SECONDS = 600

MLSERVER_MODELS: dict[str, dict[str, float]] = {
    "plain": {},
    "batched": {"max_batch_size": 16, "max_batch_time": 0.02},
}
"""The same model twice. Adaptive batching shares scikit-learn's fixed cost among requests; these
values let 16 connections fill every batch, which is its best case."""

_FIT = """
import joblib, numpy
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
data = numpy.load("data.npz")
model = make_pipeline(StandardScaler(), SVC(C=data["C"].item(), gamma=data["gamma"].item()))
joblib.dump(model.fit(data["x"], data["y"]), "model.joblib")
"""


@dataclass(frozen=True)
class Server:
    client: httpx.Client
    process: psutil.Process
    port: int


def svmd(
    folder: Path, *, keys: bool = False, checkout: Path = _ROOT, **settings: int | str
) -> AbstractContextManager[Server]:
    """`svmd serve` on the folder's database. It has no workers unless told; they stay warm."""
    port, key = _free_port(), secrets.token_urlsafe(32)
    named = {"port": port, "workers": 0, "idle_process_seconds": 0, **settings}
    named |= {"admin_key": key} if keys else {}
    variables = {f"SVMD_{name.upper()}": str(value) for name, value in named.items()}
    headers = {"Authorization": f"Bearer {key}"} if keys else {}
    command = [sys.executable, "-m", "svmd", "serve"]
    return _running(
        command, folder, port, "/health/ready", variables | {"PYTHONPATH": str(checkout)}, headers
    )


@contextmanager
def worker(folder: Path, database_url: str, cpu: int) -> Iterator[psutil.Process]:
    """`svmd worker`, confined to one CPU and so to one thread."""
    command = ["taskset", "-c", str(cpu), sys.executable, "-m", "svmd", "worker"]
    environment = _environment(
        {"SVMD_DATABASE_URL": database_url, "SVMD_IDLE_PROCESS_SECONDS": "0"}
    )
    log_path = folder / f"worker{cpu}.log"
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            while "Worker ready" not in log_path.read_text():
                if process.poll() is not None:
                    raise SystemExit(f"The worker did not start:\n{log_path.read_text()}")
                time.sleep(0.1)
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def empty_route(folder: Path) -> AbstractContextManager[Server]:
    port = _free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.empty_route:app", "--no-access-log"]
    return _running([*command, "--port", str(port)], folder, port, "/docs", {}, {})


def mlserver(
    folder: Path, x: NDArray[Any], y: NDArray[Any], *, c: float, gamma: float
) -> AbstractContextManager[Server]:
    """Fit and serve a standard-scaled SVC."""
    np.savez(folder / "data.npz", x=x, y=y, C=c, gamma=gamma)
    subprocess.run([_mlserver_programs() / "python", "-c", _FIT], cwd=folder, check=True)
    return mlserver_of(folder, folder / "model.joblib")


def _mlserver_programs() -> Path:
    subprocess.run([_ROOT / "scripts/peers", "mlserver"], check=True)
    return _ROOT / ".venv-mlserver/bin"


def mlserver_of(folder: Path, stored: Path) -> AbstractContextManager[Server]:
    """Serve a scikit-learn model, with all that MLServer can do without turned off."""
    programs, folder, port = _mlserver_programs(), folder / "mlserver", _free_port()
    folder.mkdir()
    for name, batching in MLSERVER_MODELS.items():
        model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", **batching}
        (folder / name).mkdir()
        (folder / name / "model-settings.json").write_text(
            json.dumps(model | {"parameters": {"uri": str(stored)}})
        )
    settings = {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": _free_port(),
        "parallel_workers": 0,
        "debug": False,
        "gzip_enabled": False,
        "metrics_endpoint": None,
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    command = [str(programs / "mlserver"), "start", "."]
    return _running(command, folder, port, "/v2/models/batched/ready", {}, {})


@contextmanager
def _running(
    command: Sequence[str],
    folder: Path,
    port: int,
    ready_path: str,
    variables: Mapping[str, str],
    headers: Mapping[str, str],
) -> Iterator[Server]:
    environment = _environment(variables)
    log_path, url = folder / "server.log", f"http://127.0.0.1:{port}"
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
        httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(client, ready_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{' '.join(command)} did not start:\n{log_path.read_text()}")
                time.sleep(0.1)
            yield Server(client, psutil.Process(process.pid), port)
        finally:
            process.terminate()


def _environment(variables: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SVMD_")}
    return {**inherited, "PYTHONPATH": str(_ROOT), **variables}


def _answers(client: httpx.Client, path: str) -> bool:
    with suppress(httpx.TransportError):
        return client.get(path).is_success
    return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
