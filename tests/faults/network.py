"""A private network whose machines are network namespaces. The host's network is not touched."""

import pwd
import subprocess
from contextlib import ExitStack

from tests.postgres import Postgres

SUBNET = "10.0.0"
HUB = f"{SUBNET}.1"


def can_make_namespaces():
    return subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0


class Namespace:
    """It lasts for as long as a process that waits on this one's pipe."""

    def __init__(self):
        command = ["unshare", "--net", "sh", "-c", "echo && read -r _"]
        self.keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.keeper.stdout.readline()
        self.enter = ["nsenter", f"--net=/proc/{self.keeper.pid}/ns/net"]
        """Put before a command, to run that there."""
        self.ip("link set dev lo up")

    def ip(self, *commands):
        lines = "\n".join(commands) + "\n"
        subprocess.run([*self.enter, "ip", "-batch", "-"], input=lines, text=True, check=True)


class Machine(Namespace):
    def __init__(self, hub, number):
        super().__init__()
        self._hub, self._port = hub, f"port{number}"
        hub.ip(f"link add name {self._port} type veth peer name eth0 netns {self.keeper.pid}")
        self.ip(f"address add {SUBNET}.{number}/24 dev eth0", "link set dev eth0 up")
        self.rejoin()

    def cut_off(self):
        """Packets vanish both ways, and the link stays up, so neither end is told."""
        self._hub.ip(f"link set dev {self._port} nomaster")

    def rejoin(self):
        self._hub.ip(f"link set dev {self._port} master switch up")


class Network(ExitStack):
    """A switch, with the address HUB, and machines plugged into it."""

    def __init__(self):
        super().__init__()
        self._n_addresses = 1
        self.hub = self._keep(Namespace())
        # A bridge otherwise takes one of its ports' hardware addresses, which changes with a cut.
        self.hub.ip(
            "link add name switch address 02:00:00:00:00:01 up type bridge",
            f"address add {HUB}/24 dev switch",
        )

    def add_machine(self):
        self._n_addresses += 1
        return self._keep(Machine(self.hub, self._n_addresses))

    def _keep(self, namespace):
        self.enter_context(namespace.keeper)
        return namespace


class PostgresOnHub(Postgres):
    """Machines reach it over the network, and the host through its Unix socket."""

    def __init__(self, network):
        super().__init__()
        self._hub = network.hub
        with (self.directory / "data" / "pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {SUBNET}.0/24 trust\n")

    def start(self):
        user = pwd.getpwnam(self._user)
        enter = [*self._hub.enter, f"--setuid={user.pw_uid}", f"--setgid={user.pw_gid}"]
        options = f"-h {HUB} -p {self.port} -k {self.directory} -c fsync=off"
        command = [self.programs / "pg_ctl", "-D", "data", "-l", "log", "-o", options, "start"]
        subprocess.run(enter + command, cwd=self.directory, check=True, stdout=subprocess.DEVNULL)
        return self

    def url_for_machines(self, url):
        return url.replace(f"host={self.directory}", f"host={HUB}")

    def _url(self, name):
        return f"postgresql://svmd@/{name}?host={self.directory}&port={self.port}"
