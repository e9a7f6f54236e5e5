"""Running workflow files with `act`, on this machine, with stand-ins for the Actions that live on GitHub."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from functools import wraps
from pathlib import Path

import yaml

from pawlbot.admin.workflows import ActionSource
from tests.support.extras import missing, need_program
from tests.support.repo import Repo

ROOT = Path(__file__).parents[2]
SOURCE = ActionSource("acme/pawl", "a" * 40)

# For each Action, the inputs that it is given and the shell that does its work. No test needs setup-python to run.
_STAND_INS = {
    "actions/setup-python": ("python-version update-environment", "exit 1"),
    "actions/checkout": ("repository ref path persist-credentials", 'cp -r "$STAND_INS/$REPOSITORY@$REF" "$FOLDER"'),
    "actions/cache/restore": (
        "path key restore-keys",
        '[ ! -d "$STAND_INS/saved" ] || cp -r "$STAND_INS/saved" "$FOLDER"',
    ),
    "actions/cache/save": ("path key", 'cp -rT "$FOLDER" "$STAND_INS/saved"'),
    "actions/upload-artifact": (
        "name path if-no-files-found retention-days",
        'cd "$FOLDER" || exit 0; "$PAWL_PYTHON" -m zipfile -c ../upload.zip *;'
        'curl --fail --silent --upload-file ../upload.zip "$GITHUB_SERVER_URL/uploads/$GITHUB_RUN_ID/$NAME"',
    ),
}
_OFFLINE = """-P self-hosted=-self-hosted -P ubuntu-latest=-self-hosted --action-offline-mode --no-cache-server
    --cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1 --container-daemon-socket -"""


def _has_only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"] and os.environ.get("IN_LOOPBACK_NAMESPACE")


def in_loopback_namespace(test):
    """Run the test, fake and all, in a network namespace of its own: `act` reaches for the internet when it starts."""

    @wraps(test)
    def isolated(**fixtures):
        need_program("act")
        if os.environ.get("IN_LOOPBACK_NAMESPACE"):
            test(**fixtures)
            return
        unshare = [need_program("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
        unshare += ["sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            missing("the right to make a network namespace, for `act`")
        this_test = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        plugins = ["-p", "no:cacheprovider", "-p", "pytest_timeout"]
        command = [*unshare, sys.executable, "-m", "pytest", "-q", *plugins, this_test]
        env = os.environ | {"IN_LOOPBACK_NAMESPACE": "1"}
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr

    return isolated


def copy_pawl(folder):
    """The parts of Pawl's repository that the Actions use when PAWL_PYTHON spares them the installation."""
    for part in ("gate", "bot", "src/pawlbot/job"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    for part in ("src/pawlbot/__init__.py", "src/pawlbot/errors.py"):
        shutil.copy(ROOT / part, folder / part)


class Act:
    def __init__(self, repo, folder):
        assert _has_only_loopback(), "use @in_loopback_namespace"
        self.repo = repo
        self.folder = folder
        self.stand_ins = folder / "stand-ins"
        self._workspace = Repo.create(folder / "workspace")
        self._workspace.git("remote", "add", "origin", f"https://github.com/{repo.full_name}")
        copy_pawl(self.stand_ins / f"{SOURCE.repository}@{SOURCE.commit}")
        for action, (inputs, script) in _STAND_INS.items():
            (self.stand_ins / action).mkdir(parents=True)
            (self.stand_ins / action / "action.yml").write_text(json.dumps(_composite(inputs.split(), script)))

    def run(self, workflow, event, payload=None, *, run_id=1, variables=None):
        """Run a workflow of the default branch, with a token that has the permissions that its jobs declare."""
        path = f".github/workflows/{workflow}"
        text = self.repo.read(path)
        self._workspace.commit({path: text})
        env = self.repo.actions_environment(event, payload, permissions=_permissions(text), run_id=run_id)
        command = [need_program("act"), event, "-W", path, "-e", env.pop("GITHUB_EVENT_PATH"), *_OFFLINE.split()]
        command += ["-s", f"GITHUB_TOKEN={env.pop('GITHUB_TOKEN')}"]
        env |= {"PAWL_PYTHON": sys.executable, "STAND_INS": self.stand_ins}
        for option, values in (("--env", env), ("--var", variables or {}), ("--local-repository", self._local(text))):
            command += [f"{option}={name}={value}" for name, value in values.items()]
        isolation = {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{self.folder}/none.sock"}
        isolation |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(self.folder))
        return subprocess.run(
            command,
            cwd=self._workspace.path,
            env={"PATH": os.environ["PATH"]} | isolation,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run_dispatch(self, run, **options):
        return self.run(run.workflow, "workflow_dispatch", {"inputs": run.inputs}, run_id=run.id, **options)

    def _local(self, workflow_text):
        pawl = f"{SOURCE.repository}@{SOURCE.commit}"
        texts = workflow_text + "".join(path.read_text() for path in (self.stand_ins / pawl).rglob("action.yml"))
        used = re.findall(r"uses: (actions/[\w-]+)\S*@(\w+)", texts)
        return {f"{name}@{ref}": self.stand_ins / name for name, ref in used} | {pawl: self.stand_ins / pawl}


def _composite(inputs, script):
    env = {"FOLDER" if name == "path" else name.upper(): f"${{{{ inputs.{name} }}}}" for name in inputs}
    steps = [{"shell": "bash", "env": env, "run": script}]
    return {"name": "Stand-in", "inputs": {name: {} for name in inputs}, "runs": {"using": "composite", "steps": steps}}


def _permissions(workflow_text):
    jobs = yaml.safe_load(workflow_text)["jobs"].values()
    declared = sorted((level, name) for job in jobs for name, level in job.get("permissions", {}).items())
    return {name.replace("-", "_"): level for level, name in declared}
