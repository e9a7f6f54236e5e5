"""Playing a runner: the steps of Pawl's run workflow, as real processes."""

import os
import subprocess
import sys

_READ_ONLY = {"contents": "read", "actions": "read"}


class Runner:
    def __init__(self, run, env=None):
        self.run = run
        self.folder = run.github.folder / f"job-{run.id}"
        self.outputs = run.github.folder / f"outputs-{run.id}"
        job = run.repo.actions_environment("workflow_dispatch", permissions=_READ_ONLY, run_id=run.id)
        self.token = job.pop("GITHUB_TOKEN")
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
        self.env = inherited | job | {"GITHUB_OUTPUT": str(self.outputs)} | (env or {})

    def admit(self):
        assert self._finish(self._start("pawlbot.job.admission", token=True)) == 0, self.run.log
        return "admitted=true" in self.outputs.read_text()

    def fetch(self):
        return self._finish(self._start("pawlbot", "job", "fetch", self.folder, token=True))

    def start_measuring(self):
        return self._start("pawlbot", "job", "measure", self.folder, token=False)

    def measure(self):
        return self._finish(self.start_measuring())

    def upload(self):
        return self.run.upload({path.name: path.read_bytes() for path in (self.folder / "artifact").iterdir()})

    def play(self, *, finish):
        if not self.run.start(admitted=self.admit()):
            return
        conclusion = "failure" if self.fetch() or self.measure() else "success"
        self.upload()
        if self.run.status != "completed":
            (self.run.finish if finish else self.run.end_measuring)(conclusion)

    def _start(self, *arguments, token):
        secrets = {"GITHUB_TOKEN": self.token, "PAWL_REQUEST": self.run.inputs["request"]} if token else {}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *arguments],
            cwd=self.run.github.folder,
            env=self.env | secrets,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _finish(self, process):
        with process:
            try:
                self.run.log += process.communicate()[0]
            except BaseException:
                process.terminate()
                process.communicate()
                raise
        return process.returncode
