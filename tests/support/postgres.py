"""A throw-away PostgreSQL cluster, which listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from tests.support.extras import missing, need_program


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = count()
        self._user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=pawl", "--encoding=UTF8", "--locale=C")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options=-k {self.folder} -c listen_addresses=''")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        name = f"inbox{next(self._numbers)}"
        self.execute(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def execute(self, url, statement):
        import psycopg

        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _url(self, name):
        return f"postgresql://pawl@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        command = [need_program(program), f"--pgdata={self.folder / 'data'}", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running_cluster():
    try:
        import procrastinate  # noqa: F401
    except ImportError:
        missing("the `postgres` extra")
    # Not under pytest's folder, which another user cannot enter, and whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="pawl-pg-") as folder:
        cluster = Cluster(Path(folder))
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
