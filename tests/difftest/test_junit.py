import pytest

from pawlbot.difftest.suite.cases import SuiteRun, compare_runs
from pawlbot.difftest.suite.junit import read_junit
from pawlbot.report.render import render
from pawlbot.results.common import Commits
from pawlbot.results.difftest import DifftestResult


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "report.xml").write_bytes(text.encode(encoding))
        read_junit(tmp_path / "report.xml", suite := SuiteRun(), "/checkout")
        return suite

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dialects(read, encoding):
    run = read(
        """<testsuites xmlns="urn:x"><testsuite name="outer"><testsuite name="inner">\r
        <testcase name="größe[/checkout/a]"/></testsuite>
        <testcase name="twice"><failure message="expected 1"/></testcase><testcase name="twice"/>
        <testcase name="off" status="notrun"/>
        <testcase classname="C" name="null"><error type="java.lang.NullPointerException"/></testcase>
        <testcase classname="C" name="new"><failure type="ImportError" message="no x"/></testcase>
        <testcase name="tests.test_b"><error message="collection failure">E   ImportError: y</error></testcase>
        </testsuite></testsuites>""",
        encoding,
    )
    assert {name: case.cause if case.status == "failed" else case.status for name, case in run.cases.items()} == {
        "inner::größe[<checkout>/a]": "passed",
        "outer::twice": "assertion",
        "outer::off": "skipped",
        "C::null": "crash",
        "C::new": "import",
    }
    assert run.outcome("tests.test_b.TestB::test_c").cause == "import"
    assert run.outcome("tests.test_bb::test_c") is None


def test_50_000_failures_fit_one_comment(read):
    def suite(body):
        cases = "".join(f'<testcase classname="c" name="@t{n}">{body}</testcase>' for n in range(50_000))
        return read(f"<testsuite>{cases}</testsuite>")

    tests = compare_runs(suite(""), suite('<failure message="no"/>'))
    report = render(DifftestResult(verdict="fail", commits=Commits(base="a", head="b"), tests=tests), "markdown")
    assert report.startswith("### Difftest: 50,000 tests newly failing")
    assert len(report.encode()) < 65_536


def test_node_names_cases_by_their_suites_and_expects_a_todo_to_fail(read):
    run = read(
        """<testsuites><testsuite name="calc"><testsuite name="add">
        <testcase name="works" classname="test"><failure type="testCodeFailure" message="custom">Error: custom
  cause: AssertionError [ERR_ASSERTION]: custom</failure></testcase></testsuite>
        <testsuite name="neg"><testcase name="works" classname="test"/></testsuite></testsuite>
        <testcase name="later" classname="test"><skipped type="todo"/><failure message="x"/></testcase></testsuites>"""
    )
    assert {name: case.cause if case.status == "failed" else case.status for name, case in run.cases.items()} == {
        "calc::add::works": "assertion",
        "calc::neg::works": "passed",
        "test::later": "skipped",
    }


def test_a_failing_case_hides_no_new_failure_of_its_namesake(read):
    def suite(second):
        return read(
            f'<testsuite><testcase name="a"><failure/></testcase><testcase name="a">{second}</testcase></testsuite>'
        )

    assert compare_runs(suite(""), suite("<failure/>")).newly_failing == ("a",)
    assert compare_runs(suite("<failure/>"), suite("<failure/>")).failing_on_both == ("a",)
