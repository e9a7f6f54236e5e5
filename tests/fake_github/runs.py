"""A workflow run, and the steps of its life that a test can take one at a time."""

import io
import json
import re
import zipfile

from tests.fake_github import run_shapes
from tests.fake_github.records import Artifact, Job, atomic
from tests.fake_github.runner import Runner


class FakeRun:
    """A dispatched run has the jobs of Pawl's run workflow: `admit`, then `measure` on the requested runner."""

    def __init__(self, repo, workflow, user, *, title, inputs=None, branch=None, pull=None, event=None):
        self.github = repo.github
        self.repo = repo
        self.id = self.github.next_id()
        self.workflow = workflow
        self.user = user
        self.title = title
        self.inputs = inputs or {}
        self.pull = pull
        self.event = event or ("pull_request" if pull else "merge_group" if inputs is None else "workflow_dispatch")
        self.check_name = None  # of the check that its job makes, once it has left the concurrency group's queue
        self.branch = pull.branch if pull else branch
        self.head = pull.head if pull else repo.branches[branch]
        self.number = len(repo.runs) + 1
        self.attempt = 1
        self.created = self.updated = self.github.now()
        self.status, self.conclusion = "queued", None
        self.cancel_requested = False
        self.slow_to_cancel = False  # if set, a cancelled run goes on until the test calls `finish`
        self.reached_gpu = False
        self.jobs = []
        self.log = ""
        repo.runs.append(self)
        if "request" in self.inputs:
            self._end_job(self._add_job("admit", ["ubuntu-latest"]), "success")
            self.measure = self._add_job("measure", json.loads(self.inputs.get("runner", "[]")))
        self._emit("requested")

    def __repr__(self):
        return f"<run {self.id} {self.title!r} {self.conclusion or self.status}>"

    @property
    def request(self):
        return json.loads(self.inputs["request"])

    @property
    def uploaded(self):
        """The files of the first artifact."""
        with zipfile.ZipFile(io.BytesIO(self.artifacts[0].content)) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    @property
    def artifacts(self):
        return [artifact for artifact in self.repo.artifacts.values() if artifact.run is self]

    @property
    def listed_artifacts(self):
        """Enterprise Server's artifacts, of version 3, reach the API only once the whole run has ended."""
        return [] if self.github.prefix and self.status != "completed" else self.artifacts

    @property
    def waits_for_twin(self):
        """The workflow's concurrency group lets only one run of a nonce go at a time."""
        twins = (run for run in self.repo.dispatches if run.request["nonce"] == self.request["nonce"])
        return any(run.id < self.id and run.status != "completed" for run in twins)

    @atomic
    def repeat_dispatch(self):
        """The run that a second dispatch of the same request makes."""
        return FakeRun(self.repo, self.workflow, self.user, title=self.title, inputs=self.inputs, branch=self.branch)

    @atomic
    def start(self, *, admitted=True):
        """A runner takes the job. False if the run is over, or ends here because `Runner.admit` dropped it."""
        if self.status != "queued":
            return self.status == "in_progress"
        if not admitted:
            self._end_job(self.measure, "skipped")
            self.finish()
            return False
        self.reached_gpu = True
        self.status = self.measure.status = "in_progress"
        self.measure.started = self.github.now()
        self._emit("in_progress")
        self._emit_job(self.measure)
        return True

    @atomic
    def upload(self, files, name="pawl-result"):
        """Add an artifact: a mapping of file names to content, or the bytes of the archive itself."""
        content = files if isinstance(files, bytes) else _zipped(files)
        artifact = Artifact(self.github.next_id(), self, name, content, self.github.now())
        self.repo.artifacts[artifact.id] = artifact
        return artifact

    @atomic
    def end_measuring(self, conclusion="success"):
        """End the `measure` job but not the run, which is how a final reporting job sees it."""
        self._end_job(self.measure, conclusion)
        self._emit_job(self.measure)

    @atomic
    def finish(self, conclusion="success"):
        """End the run, and return its `workflow_run` event."""
        if self.jobs and self.measure.status != "completed":
            self.end_measuring(conclusion)
        self.status, self.conclusion = "completed", conclusion
        return self._emit("completed")

    @atomic
    def complete(self, result, files=None):
        """Start, upload this result (JSON text or a dictionary) with the request, and finish."""
        if self.start():
            text = result if isinstance(result, str) else json.dumps(result)
            self.upload({"request.json": self.inputs["request"], "result.json": text} | (files or {}))
            self.finish()

    def play(self, *, finish=True, env=None):
        """Be the runner: carry the request out with the real `pawl job`, and upload what it leaves."""
        Runner(self, env).play(finish=finish)

    @atomic
    def cancel(self):
        self.cancel_requested = True
        if not self.slow_to_cancel:
            self.finish("cancelled")

    def _add_job(self, name, labels):
        self.jobs.append(Job(self.github.next_id(), name, labels, self.github.now()))
        return self.jobs[-1]

    def _end_job(self, job, conclusion):
        job.status, job.conclusion, job.completed = "completed", conclusion, self.github.now()

    def _emit(self, action):
        self.updated = self.github.now()
        details = {"workflow": run_shapes.workflow(self.repo, self.workflow), "workflow_run": run_shapes.run(self)}
        return self.repo.emit("workflow_run", self.user, action=action, **details)

    def _emit_job(self, job):
        self.repo.emit("workflow_job", self.user, action=job.status, workflow_job=run_shapes.job(self, job))


def run_title(workflow_text, inputs, default):
    """A workflow's `run-name`, whose expressions may use `inputs.x` and `fromJSON(inputs.x).y`."""
    declared = re.search(r"^run-name: *(?:>-\n)?(.*(?:\n +.*)*)", workflow_text, re.MULTILINE)
    if not declared:
        return default

    def value(match):
        return repr(json.loads(inputs[match[1]]).get(match[2], "") if match[2] else inputs[match[1]])

    def evaluated(match):
        python = re.sub(r"(?:fromJSON\()?inputs\.([\w-]+)(?:\)\.(\w+))?", value, match[1])
        return str(eval(python.replace("&&", "and").replace("||", "or"), {"__builtins__": {"format": str.format}}))

    return re.sub(r"\$\{\{ (.*?) \}\}", evaluated, " ".join(declared[1].split()))


def declared_inputs(workflow_text):
    """The names of a workflow's dispatch inputs, or None if it can't be dispatched."""
    trigger = re.search(r"^  workflow_dispatch:.*\n((?:    .*\n)*)", workflow_text, re.MULTILINE)
    return trigger and re.findall(r"^      ([\w-]+):", trigger[1], re.MULTILINE)


def _zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
