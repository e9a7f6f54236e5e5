"""A test that did not run has not passed."""

import pytest

from pawlbot.difftest.suite.cases import SuiteRun, compare_runs
from pawlbot.difftest.suite.junit import read_junit
from pawlbot.difftest.suite.vanishing import Sources, vanished_cases

# Like jest-junit, it leaves out a file that does not load.
RUNNER = """
    echo '<testsuites>'
    for file in tests/*.test.sh; do
        cases=$(
            it() { echo "<testcase name='calc $1'>$(eval "$2" || echo '<failure/>')</testcase>"; }
            . ./$file
        ) && echo "<testsuite name='undefined'>$cases</testsuite>"
    done
    echo '</testsuites>'
    exit 1
    """
PROJECT = {
    "pawl.toml": "difftest.tests = { command = 'sh run.sh >$PAWL_OUT', reruns = 1 }",
    "run.sh": RUNNER,
    "calc.sh": "add() { true; }",
    "tests/a.test.sh": "it 'is old' false\nit 'works' true",
    "tests/b.test.sh": ". ./calc.sh\nit 'add' add",
}


def difftest(repo):
    return repo.pawl("difftest", "--format", "json").json


@pytest.mark.parametrize(
    ("change", "group"),
    [
        ({"calc.sh": None}, "newly_failing"),
        ({"tests/b.test.sh": "exit 1\nit 'add' add"}, "newly_failing"),
        ({"tests/b.test.sh": None}, "removed"),
        ({"tests/b.test.sh": "# it 'add' add"}, "removed"),
    ],
)
def test_a_case_that_vanishes_is_removed_only_if_its_source_is(repo, change, group):
    repo.change(PROJECT, change)
    result = difftest(repo)
    assert result["tests"][group] == ["undefined::calc add"]
    assert result["verdict"] == ("pass" if group == "removed" else "fail")


@pytest.fixture
def read(tmp_path):
    def run(*suites):
        (tmp_path / "report.xml").write_text(f"<testsuites>{''.join(suites)}</testsuites>")
        read_junit(tmp_path / "report.xml", suite := SuiteRun(), "/checkout")
        return suite

    return run


@pytest.mark.parametrize(
    ("base", "head", "sources", "edits", "vanished"),
    [
        (["s::works", "s::works"], ["s::works"], {"a": "'works'", "b": "'works'"}, {}, ["s::works"]),
        (["s::works", "s::works"], ["s::works"], {"a": "'works'", "b": "'works'"}, {"b": ""}, []),
        (["s::old adds"], ["s::new adds"], {"a": "'old' 'adds'"}, {"a": "'new' 'adds'"}, []),
        (["s::x works", "s::y works"], ["s::x works"], {"a": "each(ops) 'works'"}, {}, []),
        (["s::1 in list", "s::2 in list"], ["s::1 in list"], {"a": "'%i in list'", "b": "list"}, {}, []),
        (["n 1::n 1", "n 2::n 2"], ["n 2::n 2"], {"a": "'n %i'"}, {}, []),
        (["s::f"], ["t::f"], {"a": "f", "b": "f"}, {}, []),
        (["s::f[1]", "s::f[2]"], ["s::f[1]"], {"a": "f", "b": "f"}, {}, []),
        (["s::n 1", "t::ok"], ["t::ok"], {"a": "'n %i'"}, {}, ["s::n 1"]),
        (["s::n 1", "s::n 2"], ["s::n 2"], {"a": "'n %i'"}, {}, []),
        (["s::n 1", "t::ok"], ["t::ok"], {"a": "'n %i'"}, {"a": ""}, []),
    ],
)
def test_namesakes_moves_and_generated_names(read, base, head, sources, edits, vanished):
    runs = (read(*('<testcase classname="{}" name="{}"/>'.format(*n.split("::")) for n in run)) for run in (base, head))
    assert vanished_cases(*runs, Sources(sources, {}), Sources(sources | edits, {})) == vanished


SUITE = {
    "test_a.py": "import pytest, app\n@pytest.mark.parametrize('n', range(19))\n"
    "def test_a(n):\n    if n < app.SKIPPED: pytest.skip()\n",
    "test_b.py": "def test_b(): pass",
    "app.py": "SKIPPED = 0",
    "pawl.toml": "difftest = { coverage = false, tests.reruns = 1 }",
}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"app.py": "SKIPPED = 19"}, "inconclusive"),
        ({"pytest.ini": "[pytest]\naddopts = -k test_b"}, "inconclusive"),
        ({"conftest.py": "collect_ignore = ['test_a.py']"}, "fail"),
    ],
)
def test_cases_that_pytest_skips_or_leaves_out(repo, change, verdict):
    repo.change(SUITE, change)
    result = difftest(repo)
    assert (result["verdict"], result["tests"]["removed"]) == (verdict, [])


@pytest.mark.parametrize(
    "template",
    [
        '<testcase name="works" classname="test">{failure}</testcase>',
        '<testcase name="works" file="/checkout/{file}">{failure}</testcase>',
        '<testsuite name="{file}"><testcase name="works" classname="c">{failure}</testcase></testsuite>',
        '<testsuite name="undefined"><testcase name="works">{failure}</testcase></testsuite>',
    ],
)
@pytest.mark.parametrize("stack", ["", "at /checkout/{}:1:1"])
def test_fixing_a_case_hides_no_new_failure_of_its_namesake(read, template, stack):
    def run(failing, order="ab"):
        failure = f"<failure>{stack.format(failing)}</failure>"
        return read(*(template.format(file=file, failure=failure if file == failing else "") for file in order))

    tests = compare_runs(run("a"), run("b"))
    assert len(tests.newly_failing) == len(tests.fixed) == 1
    assert not compare_runs(run("a"), run("a")).newly_failing


def test_the_spaces_that_jest_puts_around_a_name_are_dropped(read):
    assert list(read('<testcase name=" works" classname=" works"/>').cases) == ["works::works"]


def test_files_that_finish_in_another_order_are_no_new_failure(read):
    good, bad = (
        f'<testsuite name="undefined"><testcase name="works">{body}</testcase></testsuite>'
        for body in ("", "<failure>at /checkout/a.test.js:1:1</failure>")
    )
    assert compare_runs(read(good, bad), read(bad, good)).failing_on_both == ("undefined::works",)


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;"])
def test_colour_codes_and_other_control_characters_are_dropped(read, escape):
    run = read(f'<testcase name="a"><failure message="{escape}[31mno{escape}[39m&#33;\0\b&#8;"/></testcase>')
    assert run.cases["a"].message == "no!"


def test_new_cases_even_in_a_describe_block_run_on_the_base_or_the_report_says_why_not(repo):
    plugin = """
        import pytest
        class Block(pytest.Module):
            def _getobj(self): return getattr(self.parent.obj, self.name)
        def pytest_pycollect_makeitem(collector, name):
            if name.startswith("describe_"):
                nodeid = f"{collector.nodeid}::{name}"
                return Block.from_parent(collector, name=name, path=collector.path, nodeid=nodeid)
        """
    new = """
        import app, pytest
        class describe_app:
            def test_new(): assert app.SKIPPED
        @pytest.mark.skipif(not app.SKIPPED, reason="")
        def test_skipped_there(): pass
        """
    repo.change(SUITE | {"conftest.py": plugin}, {"app.py": "SKIPPED = 2", "test_c.py": new})
    result = difftest(repo)
    assert result["tests"]["on_base"]["failed"] == ["test_c.py::describe_app::test_new"]
    assert (result["verdict"], len(result["tests"]["newly_skipped"])) == ("pass", 2)  # a tenth is not too many
    assert "there, the suite skipped them" in result["skipped"][0]["reason"]
