"""The real `pawl serve`, as its own process, wired to a fake GitHub."""

import json
import os
import signal
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families


class Server:
    """Keyword settings become `PAWL_*` variables. Use it as a context manager."""

    def __init__(self, github, folder, **settings):
        self.github = github
        self.folder = folder
        self.process = None
        self.url = None
        self._log = folder / "server.log"
        folder.mkdir(parents=True, exist_ok=True)
        self._log.touch()
        self.environment = github.server_environment(folder / "data")
        self.environment |= {f"PAWL_{name.upper()}": str(value) for name, value in settings.items() if value}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop()

    def start(self):
        started = len(self.logged("listening"))
        with self._log.open("ab") as log:
            command = [sys.executable, "-m", "pawlbot", "serve", "--port", "0"]
            self.process = subprocess.Popen(command, env=os.environ | self.environment, stdout=log, stderr=log)
        try:
            self.github.wait_for(lambda: len(self.logged("listening")) > started or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.kill()
            raise
        self.url = f"http://127.0.0.1:{self.logged('listening')[-1]['port']}"
        self.github.hooks.url = f"{self.url}/webhook"
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(timeout=90)
        finally:
            self.kill()

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, event):
        lines = self.log.split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"event": "{event}"' in line]

    def request(self, path, body=None, headers=None):
        """The answer's status and text."""
        try:
            answer = build_opener(ProxyHandler({})).open(Request(self.url + path, body, headers or {}), timeout=60)
        except HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.read().decode()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.request("/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_until_idle(self):
        """Return when every event has been delivered, and only the next sweep is left in the inbox."""

        def idle():
            self.github.hooks.flush()
            swept = self.metric("pawl_jobs_total", kind="sweep")
            return swept and not self.metric("pawl_jobs_running") and self.metric("pawl_inbox_jobs") == 1

        self.github.wait_for(idle, pause=0.1)  # each answer costs the server some milliseconds
