"""`pawl difftest` on real pytest suites."""

import psutil
import pytest

from pawlbot.report.render import render
from pawlbot.results.loading import parse_result


def difftest(repo, *options):
    outcome = repo.pawl("difftest", "--format", "json", *options)
    outcome.report = render(parse_result(outcome.stdout, "result"), "markdown")
    return outcome


QUICK = {"pawl.toml": "difftest = { coverage = false, tests.reruns = 1 }"}


def short(names):
    return [name.rpartition("::")[2] for name in names]


def test_every_kind_of_outcome_with_no_configuration(repo, tmp_path, monkeypatch):
    # A pytest configuration above the checkouts must change no name.
    (tmp_path / "home").mkdir()
    (tmp_path / "home/pytest.ini").touch()
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "home/cache"))
    monkeypatch.setenv("PYTEST_ADDOPTS", "-x")
    shared = f"""
        import os, pathlib, pytest, unittest, app
        def test_steady(): pass
        def test_breaks(): assert app.A == 1
        def test_is_fixed(): assert app.B == 1
        def test_always_fails(): assert False
        @pytest.mark.skipif(app.A == 2, reason="")
        def test_skipped_now(): pass
        def test_flaky():
            mark = pathlib.Path({str(tmp_path / "mark")!r})
            first = app.A == 2 and not mark.exists()
            if first: mark.touch()
            assert not first
        def test_passed_at_the_base_by_luck(): os.mkdir({str(tmp_path / "once")!r})
        class TestSubtests(unittest.TestCase):
            def test_worse(self):
                for size in (1, 2, 3):
                    with self.subTest(size): self.assertLess(size, 4 - app.A)
            def test_as_bad(self):
                for size in (3, 4):
                    with self.subTest(size): self.assertLess(size, 4 - app.A)
        def test_pollutes(): app.dirty = app.A == 2
        def test_polluted(): assert not getattr(app, "dirty", False)
        """
    repo.change(
        {
            "app.py": "A = 1\nB = 0\n",
            "test_app.py": shared + "def test_gone(): pass",
        },
        {"app.py": "A = 2\nB = 1\n", "test_app.py": shared},
    )
    outcome = difftest(repo)
    tests = outcome.json["tests"]
    assert outcome.status == 1
    assert sorted(short(tests["newly_failing"])) == ["test_breaks", "test_polluted", "test_worse"]
    assert (tests["fixed"], tests["added"]) == (["test_app.py::test_is_fixed"], [])
    assert sorted(short(tests["failing_on_both"])) == ["test_always_fails", "test_as_bad"]
    assert short(tests["flaky"]) == ["test_flaky", "test_passed_at_the_base_by_luck"]
    assert short(tests["removed"]) == ["test_gone"]
    assert short(tests["newly_skipped"]) == ["test_skipped_now"]
    assert outcome.report.startswith("### Difftest: 3 tests newly failing\n")
    assert "| `test_app.py::test_breaks` | `assert 2 == 1` |" in outcome.report
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_new_tests_run_on_the_base_and_unexecuted_lines_are_named(repo):
    repo.commit(
        {
            "src/shop/__init__.py": """
                def price(n):
                    if n > 100:
                        return 0
                    return n
                """,
            "tests/test_old.py": "import shop\ndef test_old(): assert shop.price(1) >= 1\ndef test_bad(): assert 0\n",
        }
    )
    repo.write(
        {
            "src/shop/__init__.py": '''
                def price(n):
                    """Not a statement."""
                    return max(
                        int(n),
                        2,
                    )

                class Till:
                    def refund(self):
                        # Nor is this.
                        self.open = True
                        return 1
                ''',
            "tests/test_old.py": "import shop\ndef test_old(): assert shop.price(1) >= 2\ndef test_bad(): assert 0\n",
            "tests/test_new.py": """
                import shop
                def test_minimum(): assert shop.price(0) == 2
                def test_text(): assert shop.price("3") == 3
                def test_vacuous(): assert shop.price(5) == 5
                """,
            "tests/test_till.py": "from shop import Till\ndef test_till(): assert Till()\n",
        }
    )
    outcome = difftest(repo)
    assert (outcome.status, len(outcome.json["tests"]["added"])) == (0, 4)
    assert {group: short(names) for group, names in outcome.json["tests"]["on_base"].items()} == {
        "failed": ["test_minimum"],
        "crashed": ["test_text"],
        "import_error": ["test_till"],
        "passed": ["test_vacuous"],
        "not_run": [],
        "edited_failing": ["test_old"],
    }
    assert "3 of 4 new cases fail on the base" in outcome.report
    assert outcome.json["coverage"]["unexecuted"] == [
        {"path": "src/shop/__init__.py", "unit": "Till.refund", "lines": [11, 12], "removed_lines": []},
        {"path": "src/shop/__init__.py", "unit": "price", "lines": [], "removed_lines": [3]},
    ]
    assert "executed 5 of 8 changed lines (62%)" in outcome.report


def test_a_case_that_hangs_or_crashes_is_named_and_leaves_nothing(repo, tmp_path):
    tests = f"""
        import os, subprocess, time, pytest, app
        def test_hangs():
            if app.BROKEN:
                child = subprocess.Popen(["sleep", "200"], start_new_session=True)
                with open({str(tmp_path / "pids")!r}, "a") as pids: print(os.getpid(), child.pid, file=pids)
                time.sleep(200)
        def test_crashes():
            if app.BROKEN: os._exit(3)
        def test_exits():
            if app.BROKEN: pytest.exit("bye", returncode=0)
        def test_after(): pass
        """
    config = "[difftest]\ncoverage = false\ntests = { case-timeout = '4s', reruns = 1 }"
    repo.change({"app.py": "BROKEN = 0", "test_app.py": tests, "pawl.toml": config}, {"app.py": "BROKEN = 1"})
    outcome = difftest(repo)
    assert outcome.json["tests"]["messages"] == {
        "test_app.py::test_crashes": "Crashed or stopped pytest, which exited with status 3",
        "test_app.py::test_exits": "Crashed or stopped pytest, which exited with status 0",
        "test_app.py::test_hangs": "Hung for 4 s, at test_app.py line 6",
    }
    assert (outcome.status, outcome.json["tests"]["head_ran"], outcome.json["coverage"]) == (1, 4, None)
    assert not any(psutil.pid_exists(int(pid)) for pid in (tmp_path / "pids").read_text().split())


WORKING = {"test_a.py": "import app\ndef test_a(): pass\n", "test_b.py": "def test_b(): pass\n", "app.py": ""}


@pytest.mark.parametrize(
    ("base", "head", "status", "words"),
    [
        ({"app.py": ""}, {"app.py": "A = 1"}, 2, "ran no test. Set `difftest.tests.command`"),
        (WORKING, {"conftest.py": "import absent"}, 1, "No module named 'absent'"),
        (WORKING, {"app.py": "def ("}, 1, "| `test_a.py::test_a` | `SyntaxError"),
        (WORKING, {"conftest.py": "import pytest\ndef pytest_runtest_call(): pytest.skip()"}, 1, "ran no test"),
    ],
    ids=["no tests", "broken conftest", "broken module", "all skipped"],
)
def test_a_suite_that_cannot_run_is_no_pass(repo, base, head, status, words):
    repo.change(base | QUICK, head)
    outcome = difftest(repo)
    assert (outcome.status, outcome.json["tests"]["removed"]) == (status, [])
    assert words in outcome.report


def test_a_file_that_never_loads_is_an_error_and_the_rest_is_told(repo):
    repo.change(WORKING | {"app.py": "import absent"}, {"README": ""})
    outcome = difftest(repo)
    assert (outcome.status, outcome.json["tests"]["removed"]) == (2, [])
    assert "cannot be collected on either side" in outcome.report
    assert "a.py; no new failure in 1 test" in outcome.report


def test_a_hang_under_xdist_is_not_called_a_crash(repo):
    config = "[difftest]\ncoverage = false\ntests = { command = 'pytest -p xdist.plugin -n 1', case-timeout = '2s' }"
    test = "import time\ndef test_hangs(): time.sleep(200)"
    repo.change({"test_a.py": test, "pawl.toml": config}, {"README": ""})
    assert difftest(repo).json["tests"]["messages"] == {"test_a.py::test_hangs": "Hung for 2 s"}


def test_pytest_through_junit_still_runs_the_new_cases_that_import(repo):
    config = "[difftest]\ncoverage = false\ntests = { command = 'pytest --junitxml=r.xml', reports = ['r.xml'] }"
    repo.change(
        WORKING | {"app.py": "A = 1", "pawl.toml": config},
        {
            "app.py": "A = B = 2",
            "test_c.py": "from app import B\ndef test_c(): pass",
            "test_d.py": "import app\ndef test_d(): assert app.A == 2",
        },
    )
    on_base = difftest(repo).json["tests"]["on_base"]
    assert (on_base["import_error"], on_base["failed"]) == (["test_c::test_c"], ["test_d::test_d"])


JUNIT = """
    mkdir -p reports
    echo "<testsuite name='unit'><testcase name='a'>$(cat verdict)</testcase><testcase name='b'/></testsuite>" >"$1"
    """


@pytest.mark.parametrize(
    "config", ["command = 'sh run.sh $PAWL_OUT'", "command = 'sh run.sh reports/a.xml'\nreports = ['reports/*.xml']"]
)
def test_any_command_that_writes_junit(repo, config):
    repo.change(
        {"run.sh": JUNIT, "verdict": "", "pawl.toml": f"[difftest.tests]\n{config}", "app.py": "A = 1"},
        {"verdict": "<failure message='wanted 1'/>", "app.py": "A = 2"},
    )
    outcome = difftest(repo)
    assert (outcome.status, outcome.json["tests"]["messages"]) == (1, {"unit::a": "wanted 1"})
    assert outcome.json["coverage"] is None
    assert "not measured: no Python that Pawl could trace" in outcome.report


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("tests.command = 'true'", "wrote no JUnit XML"),
        ("tests.command = 'echo \"<html/>\" >$PAWL_OUT'", "is not JUnit XML"),
        ("tests.command = 'echo \"<testsuite>\" >$PAWL_OUT'", "is not JUnit XML"),
        ("tests.command = 'sh run.sh $PAWL_OUT; exit 4'", "status 4, though its report has no failure"),
        ("tests = { command = 'sleep 100', timeout = '0.2s' }", "timed out"),
        ("setup = 'echo no compiler; false'", "no compiler"),
        ("tests.enabled = false", "nothing to run"),
        ("tests.reports = ['a.xml']", "needs the `command`"),
        ("probes.a = { command = 'true', files = ['../x'] }", "paths inside the checkout"),
    ],
)
def test_what_could_not_be_measured_is_an_error(repo, config, words):
    repo.change({"run.sh": JUNIT, "verdict": "", "pawl.toml": f"[difftest]\n{config}"}, {"README": ""})
    outcome = difftest(repo)
    assert (outcome.status, outcome.json["verdict"]) == (2, "error")
    assert words in outcome.report


def test_ids_that_change_in_every_run_are_neither_added_nor_removed(repo):
    test = """
        import uuid, pytest, app
        @pytest.mark.parametrize("x", [str(uuid.uuid4())])
        def test_fails(x): assert 0
        @pytest.mark.parametrize("x", [app.A])
        def test_edited(x): pass
        """
    repo.change(QUICK | {"test_a.py": test, "app.py": "A = 1"}, {"app.py": "A = 2"})
    outcome = difftest(repo)
    groups = [short(outcome.json["tests"][group]) for group in ("failing_on_both", "added", "removed")]
    assert (outcome.status, groups) == (0, [["test_fails[…]"], ["test_edited[2]"], ["test_edited[1]"]])


def test_lines_are_traced_where_coverage_py_cannot_start_and_recording_can_be_off(repo, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/coverage.py").write_text("match too new for this Python")
    config = f"[difftest]\nrecord = false\nenv.PYTHONPATH = '{tmp_path / 'old'}'"
    test = "import app, threading\ndef test_a(): t = threading.Thread(target=app.f); t.start(); t.join()"
    repo.change(
        {"app.py": "def f(x=0):\n    pass\n", "test_a.py": test, "pawl.toml": config},
        {"app.py": "def f(x=0):\n    if x:\n        return 1\n    pass\n"},
    )
    result = difftest(repo).json
    assert (result["coverage"]["executed"], result["coverage"]["unexecuted"][0]["lines"]) == (1, [3])
    assert result["skipped"] == result["calls"] == result["files"] == []
