"""API and worker processes that share only a database, and a watch on all that they start."""

import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack, closing, suppress

import psutil

from service.storage.database import Database
from tests.conftest import SERVE, START_SECONDS, Server
from tests.service.api import Api, eventually

# Far more than a heartbeat's pause, so that a busy machine does not hand jobs on by itself.
STALE_SECONDS = 3


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Node(Server):
    """One `svmd serve --workers 0` or `svmd worker`. Its log runs on across restarts."""

    def __init__(self, directory, machine=None, **settings):
        super().__init__(directory, workers=0, **settings)
        self.machine = machine
        """The network namespace that it runs in, if not the host's."""
        self._mark = uuid.uuid4().hex
        self._log_start = 0

    @property
    def log(self):
        return self.log_path.read_text()[self._log_start :]

    def launch(self):
        """Start without waiting, so that several nodes start side by side."""
        with self.log_path.open("a") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [*(self.machine.enter if self.machine else ()), sys.executable, "-c", self.code],
                env=self.environment | {"FAULTS_NODE": self._mark, "TMPDIR": self.log_path.parent},
                cwd=self.log_path.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        return self

    def family(self):
        """All that this node has started and that still lives. An inherited variable marks them,
        which finds orphans too."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("FAULTS_NODE") == self._mark and alive(process):
                    found.append(process)
        return found

    def children(self, module):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if any(f".{module} " in argument for argument in child.cmdline()):
                    found.append(child)
        return found

    def kill(self):
        """`kill -9` of this one process, whose children must follow by themselves."""
        self.stop(signal.SIGKILL)
        self.await_no_orphans()

    def await_no_orphans(self):
        eventually(lambda: not self.family(), seconds=30)


class ApiNode(Node):
    code = SERVE

    def await_ready(self):
        self.url = self.wait_for_log(r"ready at (\S+)", START_SECONDS)[1]


class WorkerNode(Node):
    code = "from service.runtime.server import Settings, run_worker; run_worker(Settings())"

    def await_ready(self):
        self.wait_for_log("Worker ready", START_SECONDS)

    @property
    def solver(self):
        return eventually(lambda: self.children("solver_main"))[0]

    def started(self, job_id, lease):
        return f'"job_id":"{job_id}","lease":{lease}}}' in self.log


class Cluster(ExitStack):
    def __init__(self, directory, database_url):
        super().__init__()
        self.directory = directory
        # Solvers at the usual low priority would starve beside other tests.
        self.settings = {"database_url": database_url, "background_niceness": 0}
        self.settings["job_stale_seconds"] = STALE_SECONDS
        # Most tests count on a job waiting for as long as the workers are busy.
        self.settings["job_turn_seconds"] = 0
        self.database = self.enter_context(closing(Database(database_url)))
        self.apis, self.workers = [], []
        self.callback(self._kill_everything)

    @property
    def nodes(self):
        return self.apis + self.workers

    def start(self, apis=1, workers=1, **settings):
        """All at once, on an empty database: so each test also races the migrations."""
        self.settings |= settings
        for _ in range(apis):
            self.add_api()
        for _ in range(workers):
            self.add_worker()
        self.await_ready()
        return self.connect()

    def add_api(self, **settings):
        return self._add(self.apis, ApiNode, settings)

    def add_worker(self, **settings):
        return self._add(self.workers, WorkerNode, settings)

    def await_ready(self):
        for node in self.nodes:
            node.await_ready()

    def connect(self, number=0):
        api = self.enter_context(Api(self.apis[number].url))
        if key := self.settings.get("admin_key"):
            api.headers["Authorization"] = f"Bearer {key}"
        return api

    def sql(self, statement):
        with self.database.read() as connection:
            return connection.exec_driver_sql(statement).all()

    def holder(self, job_id):
        """The worker that has the job's current lease."""
        ((lease,),) = self.sql(f"SELECT lease FROM jobs WHERE id = '{job_id}'")
        return eventually(lambda: [w for w in self.workers if w.started(job_id, lease)])[0]

    def logs(self):
        return "".join(node.log_path.read_text() for node in self.nodes)

    def _add(self, nodes, kind, settings):
        directory = self.directory / f"{kind.__name__}{len(nodes)}"
        directory.mkdir()
        nodes.append(kind(directory, **self.settings | settings).launch())
        return nodes[-1]

    def _kill_everything(self):
        for node in self.nodes:
            node.stop(signal.SIGKILL)
            for process in node.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
