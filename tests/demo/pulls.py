"""The pull request that the demo opens: a made-up one, or a real repository's last commit."""

import re
from pathlib import Path
from textwrap import dedent

from pawlbot.admin.workflows import workflow_files
from pawlbot.errors import PawlError
from pawlbot.git.comparison import changed_files
from pawlbot.git.repository import open_repository

_EXAMPLE = Path(__file__).parents[2] / "examples/sqlite"
_FOLDER = "pawl-demo"
_MOST_HISTORY_BYTES = 40 << 20
_MOST_FILES_COMPILED = 20

_FEES = """
    def fee(country, amount):
        return amount * {"DE": 0.019, "US": 0.029}.get(country, 0.035)


    if __name__ == "__main__":
        print(fee("DE", 100))
    """
_TANGLED_FEES = """
    def fee(country, amount, card="debit", member=False):
        if country in ("DE", "FR", "NL"):
            if card == "debit":
                rate = 0.012 if member and amount > 100 else 0.019
            elif card == "credit" and amount > 500:
                rate = 0.02 if member else 0.024
            else:
                rate = 0.028
        elif country == "US" or country == "CA":
            if card == "debit" and (member or amount > 1000):
                rate = 0.021
            elif card == "credit":
                rate = 0.027 if member and amount > 500 else 0.031
            else:
                rate = 0.029
        elif country == "JP" and card != "prepaid":
            rate = 0.03 if member or amount > 2000 else 0.036
        else:
            rate = 0.035
        return round(amount * rate, 2)


    def _legacy_rate(country):
        return 0.02 if country == "DE" else 0.035


    if __name__ == "__main__":
        print(fee("DE", 100))
    """
_PRICING = """
    from fees import fee


    def work():
        for amount in range(1000):
            fee("US", amount)
    """
_COMPILING = """
    import pathlib, warnings

    warnings.simplefilter("ignore")
    paths = map(pathlib.Path, pathlib.Path(__file__).with_name("files.txt").read_text("utf-8").splitlines())
    sources = [path.read_bytes() for path in paths if path.is_file()]


    def work():
        for source in sources:
            compile(source, "source", "exec")
    """
_TUNER = """
    import json


    class Round:
        def __init__(self, folder):
            self.folder = folder

        def run(self, candidates):
            ledger = {"winners": [], "losers": [], "rejected": []}
            for name, gain in candidates.items():
                self._place(ledger, name, gain)
            (self.folder / "ledger.json").write_text(json.dumps(ledger))
            return ledger

        def _place(self, ledger, name, gain):
            if gain == "warmup":
                ledger["rejected"].append({"name": name, "reason": "failed to warm up"})
            elif gain == "crash":
                ledger["rejected"].append({"name": name, "reason": "crashed"})
            else:
                ledger["winners" if gain > 0 else "losers"].append({"name": name, "gain": gain})
    """
_REFACTORED_TUNER = (
    _TUNER.partition("                self._place")[0]
    + """\
                if isinstance(gain, str):
                    ledger["rejected"].append(self._failure(name, gain))
                else:
                    ledger["winners" if gain > 0 else "losers"].append({"name": name, "gain": gain})
            (self.folder / "ledger.json").write_text(json.dumps(ledger))
            return ledger

        def _failure(self, name, stage):
            row = {"name": name, "reason": "failed to warm up", "stage": stage, "workspace": f"work/{name}"}
            if stage == "crash":
                row |= {"reason": "crashed", "error_class": "Crash", "log_path": f"work/{name}/log"}
            return row
    """
)
_TUNER_TESTS = """
    from tuner import Round


    def test_winner(tmp_path):
        assert len(Round(tmp_path).run({"wide": 0.2, "deep": -0.1})["winners"]) == 1


    def test_warmup_failure(tmp_path):
        assert len(Round(tmp_path).run({"cold": "warmup", "slow": "warmup"})["rejected"]) == 2


    def test_crash(tmp_path):
        assert Round(tmp_path).run({"huge": "crash"})["rejected"][0]["reason"] == "crashed"
    """
# CPU time, so that a busy machine still gets its answer soon.
_TIMING = """

    import json, os, time

    rounds, started = 0, time.process_time()
    while time.process_time() - started < 0.1:
        work()
        rounds += 1
    with open(os.environ["PAWL_OUT"], "w") as out:
        json.dump({"rounds_per_s": rounds / (time.process_time() - started), "iterations": rounds}, out)
    """


def _set_up(name, command):
    """The workflow, the explore example, and one benchmark of the project's own."""
    example = (_EXAMPLE / "pawl.toml").read_text().replace("python3 ", "python3 -I ")  # imports none of the project
    example = example.replace("[bench.inserts]", f'[bench.inserts]\nfolder = "{_FOLDER}"\npaths = ["{_FOLDER}"]')
    benchmark = f"""
        [bench.{name}]
        command = "{command}"
        metrics.rounds_per_s = {{ better = "higher" }}
        margin = "10%"
        budget = {{ runs = 50, time = "60s" }}
        """
    return workflow_files("server") | {
        "pawl.toml": re.sub(r'time = "\w+"', 'time = "30s"', example) + dedent(benchmark),
        f"{_FOLDER}/workload.py": (_EXAMPLE / "workload.py").read_text(),
    }


def made_up_pull(github):
    files = _set_up("pricing", "python3 pricing.py") | {"pricing.py": _PRICING + _TIMING, "fees.py": _FEES}
    return github.create_repository("acme/shop", files).open_pull(
        {"fees.py": _TANGLED_FEES},
        title="Price by card, and round to cents",
        body="Adds `fee_table()` to `fees.py`. The diff is +9/-1 lines.",
    )


def refactoring_pull(github):
    """Its tests pass on both sides, and its description names the wrong list."""
    files = workflow_files("server") | {"tuner.py": _TUNER, "test_tuner.py": _TUNER_TESTS}
    return github.create_repository("acme/tuner", files).open_pull(
        {"tuner.py": _REFACTORED_TUNER},
        title="Build the rows of failures in one place",
        body="A refactoring. Rows of `losers` gain `stage` and `workspace`.",
    )


def _borrow(store, source, parent, head):
    """Both commits, in the fake's store. A history that is cut off, or too long to copy in time, is left out."""
    (store.path / "objects/info").mkdir()
    (store.path / "objects/info/alternates").write_bytes(bytes(source.object_folders[0]))
    # Asked of the store, which knows no remote: the repository itself would download what a partial clone lacks.
    size = store.git("rev-list", "--objects", "--disk-usage", head, accept=(0, 128))
    if size and int(size) < _MOST_HISTORY_BYTES:
        return parent, head
    trees = source.git("rev-parse", f"{parent}^{{tree}}", f"{head}^{{tree}}").decode().split()
    root = store.git("commit-tree", "-m", "History", trees[0])
    return root, store.git("commit-tree", "-m", "The last commit", "-p", root, trees[1])


def pull_of_last_commit(github, folder):
    """The commit and its parent each gain the same workflow and configuration, so those are no part of the change."""
    with open_repository(folder) as source:
        head = source.resolve("HEAD")
        if not (parent := source.find_commit(f"{head}^")):
            raise PawlError(f"The last commit of {folder} has no parent here. Commit again, or `git fetch --deepen=1`.")
        title, _, body = source.git("log", "-1", "--format=%B", head).decode(errors="replace").partition("\n")
        changed = [file.head_path for file in changed_files(source, parent, head) if file.head and file.base]
        compiled = [path for path in [*changed, *source.tree(head)] if path.endswith(".py")][:_MOST_FILES_COMPILED]
        project = github.create_repository("acme/project")
        parent, head = _borrow(project.store, source, parent, head)
    files = _set_up("compile", f"python3 -I {_FOLDER}/compile.py")
    files |= {f"{_FOLDER}/compile.py": _COMPILING + _TIMING, f"{_FOLDER}/files.txt": "\n".join(compiled)}
    base = project.push("main", files, "Set Pawl up", start=parent)
    project.set_branch("change", project.store.commit([head, base], files, "Merge main", "developer"))
    return project.open_pull(branch="change", title=title, body=body.strip())
