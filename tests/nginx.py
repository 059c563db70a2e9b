"""A real nginx on loopback that ends TLS before a server, set up as the manual says."""

import re
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.postgres import free_port
from tests.service.api import eventually

MANUAL = Path(__file__).parents[1] / "docs/proxies.md"
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        root nothing;
        {location}
    }}
}}
"""
CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=svmd "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)


class Nginx:
    """A context manager. `url` ends in the prefix, and every path outside it is nginx's own 404.

    `certificate` is the file to trust, and `trust` an SSL context that does.
    """

    def __init__(self, folder, upstream, prefix="", *, strips_prefix=True):
        self._program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
        if not self._program:
            pytest.skip("nginx is not installed")
        self._folder, self._port = folder, free_port()
        self.url = f"https://127.0.0.1:{self._port}{prefix}"
        subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
        self.certificate = folder / "certificate.pem"
        self.trust = ssl.create_default_context(cafile=self.certificate)

        location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        location = location.replace("location / ", f"location {prefix}/ ").replace(
            "http://127.0.0.1:8000", f"{upstream}/" if prefix and strips_prefix else upstream
        )
        (folder / "nginx.conf").write_text(CONFIGURATION.format(port=self._port, location=location))

    def __enter__(self):
        command = [self._program, "-p", self._folder, "-c", "nginx.conf", "-e", "stderr"]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        eventually(self._listens)
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait(30)

    def _listens(self):
        assert self._process.poll() is None, "nginx did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
