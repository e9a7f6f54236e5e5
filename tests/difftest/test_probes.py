"""`pawl difftest` on real probes."""

import io
import subprocess
import sys
import venv

import numpy as np
import pytest

from pawlbot.definitions.kinds import RunOptions
from pawlbot.difftest.run import run_difftest
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository

NOISY = """
    import json, pathlib, sys, tempfile, time, uuid
    state = pathlib.Path("state.json")
    assert not state.exists() and pathlib.Path("seed").read_text() == "seed"
    pathlib.Path("seed").write_text("used")
    print(f"run {uuid.uuid4()} in {tempfile.mktemp()}/out from {pathlib.Path.cwd()}:", sys.argv[1:])
    rejected = [{"id": str(uuid.uuid4()), "name": f"v{n}", "at": time.time(), EXTRA} for n in range(3)]
    state.write_text(json.dumps({"rejected": rejected, "losers": [{"name": "a"}]}))
    def never_called():
        return 1
    """


def probe(settings):
    return {"pawl.toml": f"[difftest.tests]\nenabled = false\n[difftest.probes.p]\n{settings}"}


def test_what_differs_by_itself_is_ignored_and_named(repo):
    config = probe("command = 'python app.py {args}'\nscenarios = ['', '\"a; b\"']\nfiles = ['state.json']")
    before = NOISY.replace("EXTRA", "")
    repo.change(
        config | {"app.py": before, "seed": "seed"},
        {"app.py": before.replace("range(3)", "(0, 1, 2)").replace("return 1", "return 2")},
    )
    outcome = repo.pawl("difftest", "--format", "markdown")
    assert outcome.stdout.startswith("### Difftest: 2 scenarios, identical, over 50% of the changed lines\n")
    for named in ("state.json: rejected[].id", "state.json: rejected[].at", "/…/out from <checkout>: ['a; b']"):
        assert named in outcome.stdout
    assert outcome.status == 0


def test_the_fields_that_changed_are_counted(repo):
    repo.change(
        probe("command = 'python -S app.py'\nfiles = ['*.json']")
        | {"app.py": NOISY.replace("EXTRA", ""), "seed": "seed"},
        {"app.py": NOISY.replace("EXTRA", "'stage': None")},
    )
    outcome = repo.pawl("difftest", "--format", "markdown")
    assert outcome.status == 0
    assert outcome.stdout.startswith("### Difftest: 1 of 1 scenario differs\n")
    assert "- `state.json`: `rejected` rows gain `stage`: 3 rows\n- `state.json`: `losers` unchanged" in outcome.stdout


@pytest.mark.parametrize(
    ("settings", "base", "head", "status", "words"),
    [
        ("", "echo a", "echo b", 0, "- a\n    + b"),
        ("", "echo a >&2", "true", 0, "stderr: lines differ"),
        ("", "echo 1 >$PAWL_OUT", "true", 0, "$PAWL_OUT: text → absent"),
        ("", r"printf '\377a'", r"printf '\377b'", 0, "its bytes differ"),
        ("", """echo '[{"id":1},{"id":2}]'""", """echo '[{"id":2},{"id":1}]'""", 0, "in another order"),
        ("", """echo '{"api_key":"abcdefgh"}'""", """echo '{"api_key":"ijklmnop"}'""", 0, '"***"  "***"'),
        ("ignore-text = ['v\\d']", "echo v1", "echo v2", 0, "1 scenario, identical"),
        ("ignore = ['v']", """echo '{"v":1}'""", """echo '{"v":2}'""", 0, "1 scenario, identical"),
        ("status = 3", "exit 3", "exit 3 ", 0, "1 scenario, identical"),
        ("", "exit 3", "true", 0, "exit status: 3 → 0"),
        ("", "true", "echo boom >&2; exit 1", 1, "boom"),
        ("timeout = '2s'", "true", "sleep 100", 1, "0 → timed out"),
        ("", "exit 3", "exit 3 ", 2, "fails on both sides"),
        ("files = ['out.json']", "true", "true ", 2, "Neither side wrote out.json"),
        ("", "echo a", "mkdir $MARK 2>/dev/null && echo b || echo a", 0, "and not in the next"),
        ("", "echo 1.0", "echo 1.000002", 0, "1 number differs; largest absolute error 2e-06 at line 1"),
        ("rtol = 1e-5", "echo 1.0", "echo 1.000002", 0, "1 scenario, identical"),
        ("files = ['a.npy']", "echo no >a.npy", "echo no >a.npy ", 2, "a.npy cannot be read as npy"),
    ],
)
def test_exit_status_output_and_files(repo, tmp_path, settings, base, head, status, words):
    repo.change(probe(f"command = 'sh p.sh'\n{settings}") | {"p.sh": base}, {"p.sh": head})
    outcome = repo.pawl("difftest", env={"MARK": str(tmp_path / "mark")})
    assert words in outcome.stdout
    assert outcome.status == status


def test_a_file_that_is_all_noise_is_inconclusive(repo):
    repo.change(probe("command = 'head -c 99 /dev/urandom >$PAWL_OUT'"), {"README": ""})
    outcome = repo.pawl("difftest", "--strict")
    assert outcome.status == 2
    assert outcome.stdout.startswith("Difftest: 1 of 1 scenario could not be compared")
    assert "$PAWL_OUT: not compared, since all of it differs" in outcome.stdout


def test_arrays_are_compared_by_element(repo):
    def saved(error):
        np.save(file := io.BytesIO(), np.array([[1.0, 2.0 + error]]))
        return {"logits": file.getvalue()}

    repo.change(probe("command = 'cp logits $PAWL_OUT'\natol = 1e-5") | saved(0), saved(1.2e-3))
    assert "1 of 2 elements differs; largest absolute error 0.0012 at [0, 1]" in repo.pawl("difftest").stdout


SERVER = """
    import os, socket
    with socket.create_server(("127.0.0.1", int(os.environ["PAWL_PORT"]))) as server:
        while True:
            with server.accept()[0] as client:
                client.send(ANSWER)
    """
CLIENT = """
    import os, socket
    print(os.environ["PAWL_URL"], socket.create_connection(("127.0.0.1", int(os.environ["PAWL_PORT"]))).recv(9))
    """


@pytest.mark.parametrize(
    ("head", "status", "words"),
    [
        (SERVER.replace("ANSWER", "b'new'"), 0, "+ http://127.0.0.1:$PAWL_PORT b'new'"),
        ("raise SystemExit('no model')", 1, "no model"),
    ],
    ids=["differs", "does not boot"],
)
def test_each_side_has_its_own_server(repo, head, status, words):
    config = probe("command = 'python -S client.py'\nserver.command = 'python -S server.py'")
    repo.change(config | {"server.py": SERVER.replace("ANSWER", "b'old'"), "client.py": CLIENT}, {"server.py": head})
    outcome = repo.pawl("difftest")
    assert words in outcome.stdout
    assert outcome.status == status


def test_a_server_that_fails_at_the_base_is_an_error(repo):
    repo.change(probe("command = 'true'\nserver.command = 'exit 3'"), {"README": ""})
    outcome = repo.pawl("difftest")
    assert "At the base: The server exited with status 3" in outcome.stdout
    assert outcome.status == 2


def test_a_change_can_add_a_probe_but_not_weaken_one(repo):
    added = "\n[difftest.probes.new]\ncommand = 'sh probes/new.sh'"
    repo.change(
        probe("command = 'sh p.sh'\ninputs = ['p.sh']") | {"p.sh": "cat value", "value": "1"},
        probe("command = 'true'" + added) | {"p.sh": "true", "probes/new.sh": "cat value", "value": "2"},
    )

    def identical(*options):
        return {p["name"]: p["identical"] for p in repo.pawl("difftest", "--format", "json", *options).json["probes"]}

    assert identical() == {"p": False, "new": False}
    assert identical("p", "--label", "baseline-raise") == {"p": True}
    assert "Did you mean `new`?" in repo.pawl("difftest", "neww").stderr


def test_a_program_that_the_change_deletes_is_not_lent_to_it(repo):
    repo.change(probe("command = 'sh p.sh'") | {"p.sh": "true"}, {"p.sh": None})
    assert repo.pawl("difftest").status == 1
    assert repo.pawl("difftest", "--label", "baseline-raise", "--format", "json").json["verdict"] == "waived"


def test_an_environment_with_an_editable_install_and_no_coverage(repo, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    packages = tmp_path / "env/lib/python{}.{}/site-packages".format(*sys.version_info)
    (packages / "editable.pth").write_text(str(repo.path / "packages"))
    assert subprocess.run([python, "-c", "import coverage"], capture_output=True, cwd=tmp_path).returncode
    repo.change(
        probe(f"command = '{python} -c \"import app; app.f()\"'") | {"packages/app.py": "def f():\n    print(1)\n"},
        {"packages/app.py": "def f():\n    print(2)\n"},
    )
    result = repo.pawl("difftest", "--format", "json").json
    assert [change["excerpt"] for change in result["probes"][0]["changes"]] == ["- 1\n+ 2"]
    assert (result["coverage"]["changed"], result["coverage"]["executed_by_probes"]) == (2, 2)


def test_a_spent_time_limit_is_an_error(repo, tmp_path):
    repo.change(probe("command = 'sleep 100'"), {"README": ""})
    with open_repository(repo.path) as repository:
        result = run_difftest(compare(repository), RunOptions(time_limit=0.5, logs=tmp_path / "logs"))
    assert (result.verdict, [problem.name for problem in result.problems]) == ("error", ["time limit"])


def test_moved_lines_and_the_order_of_a_set_are_no_difference(repo):
    app = "import warnings\nwarnings.warn('old')\nprint({'a', 'b', 'c', 'd', 'e'})\n"
    config = "[difftest]\ncoverage = false\nprobes.p.command = 'python -c \"import app\"'"
    repo.change({"app.py": app, "pawl.toml": config}, {"app.py": f"# A comment.\n{app}"})
    (probe,) = repo.pawl("difftest", "p", "--format", "json").json["probes"]
    assert (probe["identical"], probe["ignored"]) == (True, [])
