"""A PostgreSQL cluster of our own, and PgBouncer, on loopback, from the installed programs."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.support.processes import wait_for

# Neither runs as root.
_AS = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = next(reversed(debian), None) or shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found and str(Path(found).resolve())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(url):
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True


class Cluster:
    """`settings` are the server's. With none it syncs as a real one does."""

    def __init__(self, parent=None, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="flowkit-postgres-", dir=parent)).absolute()
        if _AS:
            shutil.chown(self.folder, _AS["user"])
        self.port, self._names, self._server = free_port(), count(), None
        self._settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", **settings}
        initdb = [program("initdb"), "--no-sync", "--auth=trust", "--username=flowkit", "--encoding=UTF8", "--locale=C"]
        subprocess.run([*initdb, "data"], cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **_AS)
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://flowkit@127.0.0.1:{self.port}/{database}"

    def database(self, options=""):
        """Gives the URL of a new, empty one."""
        self.execute(f"CREATE DATABASE {(name := f'bot{next(self._names)}')} {options}")
        return self.url(name)

    def execute(self, query, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None

    def empty(self, url):
        """Quicker than a new database."""
        query = "SELECT tablename FROM pg_tables WHERE schemaname = 'flowkit' AND tablename != 'about'"
        with psycopg.connect(url) as connection:
            for (table,) in connection.execute(query).fetchall():
                connection.execute(f"DELETE FROM flowkit.{table}")

    def start(self):
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("a") as log:
            command = [program("postgres"), "-D", "data", *options]
            self._server = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **_AS)
        wait_for(lambda: self._server.poll() is not None or answers(self.url()))
        assert self._server.poll() is None, (self.folder / "log").read_text()

    def stop(self, *, crash=False):
        """After a crash, it recovers from its log when it is next started."""
        self._server.send_signal(3 if crash else 2)
        self._server.wait(60)

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    @contextmanager
    def pooled(self, url, size=3):
        """Gives the URL of the same database behind PgBouncer, in transaction mode."""
        if not program("pgbouncer"):
            pytest.skip("needs PgBouncer: install it from your package manager")
        port, name = free_port(), url.rpartition("/")[2]
        (self.folder / "users").write_text('"flowkit" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = {size}\n"
        )
        with subprocess.Popen([program("pgbouncer"), "--quiet", "pgbouncer.ini"], cwd=self.folder, **_AS) as pooler:
            try:
                wait_for(lambda: answers(f"postgresql://flowkit@127.0.0.1:{port}/{name}"))
                yield f"postgresql://flowkit@127.0.0.1:{port}/{name}"
            finally:
                pooler.kill()
