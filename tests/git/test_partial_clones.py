"""Real partial clones, whose remote counts the times that it is asked."""

import pytest

from pawlbot.git.partial import MissingBlobsError
from pawlbot.git.repository import open_repository
from tests.job.projects import MEASURED, tangled
from tests.support.repo import Repo

LIBRARY = "".join(f"def helper_{number}():\n    return {number}\n\n\n" for number in range(4))
FILES = {
    "lib/helpers.py": LIBRARY,
    "lib/old.py": tangled("old", 25),
    "data/weights.bin": b"\0" * 2000,
    **{f"users/user_{n}.py": f"from lib.helpers import helper_{n}\n\nprint(helper_{n}())\n" for n in range(4)},
}
BREAKING = {"lib/helpers.py": LIBRARY.replace("helper_2", "other"), "lib/new.py": tangled("new", 22)}


class Clone(Repo):
    """Has only the files at the root, and those that it is told to fetch."""

    def __init__(self, source, kind="blob:none"):
        super().__init__(source.path.with_name("clone"))
        source.git("config", "uploadpack.allowFilter", "true")
        source.git("clone", "--quiet", "--template=", "--sparse", f"--filter={kind}", source.path.as_uri(), self.path)
        self.git("remote", "set-head", "origin", "main")
        self._asked = self.path.with_name("asked")
        self._asked.write_text("")
        self.git("config", "remote.origin.uploadpack", f"echo >>'{self._asked}'; git upload-pack")

    @property
    def fetches(self):
        return len(self._asked.read_text())

    def go_offline(self):
        self.git("config", "remote.origin.uploadpack", "false")

    def lacks(self, name):
        return f"?{self.git('rev-parse', name)}" in self.git("rev-list", "--objects", "--all", "--missing=print")


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "cache"))


def judged(repo, command):
    base = "origin/main" if isinstance(repo, Clone) else "main"
    return repo.pawl(command, "--base", base, "--format", "json")


@pytest.mark.parametrize(
    ("command", "kind", "most_fetches"),
    [("gate", "blob:none", 1), ("review", "blob:none", 3), ("review", "tree:0", 30)],
)
def test_the_verdict_is_that_of_a_full_clone(repo, command, kind, most_fetches):
    repo.change(FILES, BREAKING | {"lib/more.py": "import numpy\n"})
    repo.switch("main")
    repo.commit({"lib/helpers.py": LIBRARY.replace("helper_2", "another")})
    repo.switch("change")
    clone = Clone(repo, kind)
    partial, full = judged(clone, command), judged(repo, command)
    assert (partial.status, partial.json["findings"]) == (1, full.json["findings"])
    assert 0 < clone.fetches <= most_fetches
    assert kind == "tree:0" or clone.lacks("HEAD:data/weights.bin")


def test_the_baseline_is_that_of_a_full_clone_and_what_it_fetched_is_kept(repo, monkeypatch, tmp_path):
    repo.commit(FILES)
    clone = Clone(repo)
    assert clone.pawl("baseline", "update").status == repo.pawl("baseline", "update").status == 0
    written = (clone.path / "pawl-baseline.txt").read_text()
    assert "lib/old.py" in written and written == (repo.path / "pawl-baseline.txt").read_text()
    assert clone.fetches == 1
    clone.go_offline()
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "another cache"))
    assert clone.pawl("baseline", "check").status == 0


@pytest.mark.parametrize("command", ["gate", "review", "baseline check", "baseline update", "bench", "difftest"])
def test_source_that_cannot_be_fetched_is_an_error(repo, command):
    repo.change(FILES | MEASURED | {"pawl-baseline.txt": ""}, BREAKING | {"speed": "50\n"})
    clone = Clone(repo)
    clone.go_offline()
    outcome = clone.pawl(*command.split(), *([] if " " in command else ["--base", "origin/main"]))
    assert (outcome.status, "partial clone" in outcome.stdout + outcome.stderr) == (2, True), outcome


def test_a_failed_fetch_that_a_caller_passes_over_is_still_an_error(repo):
    head = repo.commit(FILES)
    clone = Clone(repo)
    clone.go_offline()
    with pytest.raises(MissingBlobsError), open_repository(clone.path) as repository:  # noqa: SIM117
        with pytest.raises(MissingBlobsError):
            repository.read_file(head, "lib/old.py")


@pytest.mark.parametrize(("command", "edits"), [("gate", {"data/weights.bin": b"\0" * 3000}), ("review", {})])
def test_missing_data_stops_nothing(repo, command, edits):
    repo.change(FILES | {"windows/kernels.dll": b"\0" * 2500}, BREAKING | edits)
    clone = Clone(repo, "blob:limit=1900")
    clone.go_offline()
    assert clone.lacks("HEAD:data/weights.bin") and clone.lacks("HEAD:windows/kernels.dll")
    partial, full = judged(clone, command), judged(repo, command)
    assert (partial.status, partial.json["findings"]) == (full.status, full.json["findings"])


@pytest.mark.parametrize("command", ["bench", "difftest"])
def test_checkouts_have_every_file(repo, command):
    config = MEASURED["pawl.toml"].replace("cat speed", "cat data/speed.csv") + "[difftest.tests]\nenabled = false\n"
    script = MEASURED["run.sh"].replace("cat speed", "cat data/speed.csv")
    files = {"pawl.toml": config, "run.sh": script, "data/speed.csv": "100\n", "data/weights.bin": b"\0"}
    repo.change(files, {"data/speed.csv": "50\n"})
    clone = Clone(repo)
    outcome = judged(clone, command)
    assert outcome.json["verdict"] == judged(repo, command).json["verdict"] != "error", outcome
    assert "50" in outcome.stdout and not clone.lacks("HEAD:data/weights.bin")
    assert clone.fetches <= 3


def test_a_clone_that_cannot_be_written_is_left_as_it_is(repo, monkeypatch):
    head = repo.commit(FILES)
    clone = Clone(repo)
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions would not stop root
    with open_repository(clone.path) as repository:
        assert repository.read_file(head, "lib/helpers.py") == LIBRARY.encode()
    assert clone.lacks("HEAD:lib/helpers.py")
