"""Ordinary edits that must not hide debt, and ordinary edits that must not be blamed for it."""

from textwrap import indent

import pytest

from tests.gate.samples import NO_DEAD_CODE, blockers, branchy, gate, rows, steps

CC = "cyclomatic-complexity"
POLICY = {
    "pawl.toml": NO_DEAD_CODE + '[gate]\nexclude = ["vendor/"]\n',
    ".gitattributes": "*_pb2.py linguist-generated",
}
BRANCHES = "".join(f"if value == {n}: print({n})\n" for n in range(24))


def judge(repo, base, head):
    repo.change(POLICY | base, head)
    return gate(repo)


@pytest.mark.parametrize("hiding_place", ["a_test.py", "tests/a.py", "vendor/a.py", "a_pb2.py"])
@pytest.mark.parametrize(("complexity", "status"), [(25, "moved"), (27, "worse")])
def test_a_file_renamed_out_of_sight_is_still_judged(repo, hiding_place, complexity, status):
    result = judge(repo, {"a.py": branchy("f", 25)}, {"a.py": None, hiding_place: branchy("f", complexity)})
    assert rows(result, CC, "status", "blocking") == [(status, status == "worse")]


@pytest.mark.parametrize(
    ("importer", "source", "blocks"),
    [
        ("p/main.py", "from p.tests.logic import f\n", True),
        ("p/main.py", "def run():\n    from .tests import logic\n", True),
        ("p/main.py", "import logic  # see the tests\n", False),
        ("benchmarks/run.py", "from p.tests.logic import f\n", False),
    ],
)
def test_a_test_that_production_imports_is_production(repo, importer, source, blocks):
    result = judge(repo, {"p/__init__.py": "", importer: source}, {"p/tests/logic.py": branchy("f", 25)})
    assert blockers(result) == [(CC, "p/tests/logic.py", "f")] * blocks
    assert repo.pawl("baseline", "update", "--format", "json").json["entries"] == blocks


@pytest.mark.parametrize(
    ("source", "unit"),
    [
        (BRANCHES, "<module>"),
        ("class Table:\n" + indent(BRANCHES, "    "), "Table"),
        ("pick = lambda v: " + "".join(f"{n} if v == {n} else " for n in range(24)) + "0\n", "<module>"),
    ],
    ids=["module", "class", "lambda"],
)
def test_branches_outside_functions_count(repo, source, unit):
    assert blockers(judge(repo, {}, {"a.py": source})) == [(CC, "a.py", unit)]


def test_a_package_may_guard_one_more_import(repo):
    guard = "try:\n    import extra\nexcept ImportError:\n    pass\n"
    result = judge(repo, {"p/__init__.py": BRANCHES}, {"p/__init__.py": BRANCHES + guard})
    assert rows(result, CC, "status", "blocking") == [("worse", False)]


@pytest.mark.parametrize(("added", "verdict"), [("", "pass"), ("if value or other or third: print()\n", "fail")])
def test_a_script_may_be_wrapped_in_a_function(repo, added, verdict):
    wrapped = f"def main():\n{indent(BRANCHES + added, '    ')}if __name__ == '__main__':\n    main()\n"
    assert judge(repo, {"a.py": BRANCHES}, {"a.py": wrapped})["verdict"] == verdict


@pytest.mark.parametrize(
    "head", [branchy("g", 76), branchy("one", 40) + branchy("two", 25, first=39)], ids=["renamed", "split"]
)
def test_debt_follows_code_whose_variables_are_renamed_too(repo, head):
    renamed = head.replace("if value", "if item").replace("(value)", "(item)")
    assert judge(repo, {"a.py": branchy("f", 76)}, {"a.py": renamed})["verdict"] == "pass"


def test_a_lookalike_of_part_of_a_deleted_function_inherits_nothing(repo):
    lookalike = branchy("g", 25).replace("if value", "if item")
    assert blockers(judge(repo, {"a.py": branchy("f", 40)}, {"a.py": lookalike})) == [(CC, "a.py", "g")]


def test_a_one_line_function_keeps_its_allowance_when_moved_and_renamed(repo):
    source = "def f(a, b, c, d, e, g, h, i, j):\n    return a\n"
    result = judge(repo, {"a.py": source}, {"a.py": "", "b.py": source.replace("def f", "def k")})
    assert rows(result, "arguments", "status") == [("moved",)]


TABLE = "".join(f"row_{n} = [1, 2]\n" for n in range(900))


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (TABLE, TABLE.replace("[", "[\n    "), "pass"),
        (TABLE, TABLE.replace("[", "[0,\n    "), "fail"),
        (TABLE, TABLE + "# a remark\n" * 101, "fail"),
        (steps("f", 120), steps("f", 119).replace("len(", "len(\n"), "pass"),
    ],
    ids=["module rewrapped", "module grown", "module commented", "function rewrapped and shortened"],
)
def test_breaking_lines_differently_is_not_growth(repo, base, head, verdict):
    assert judge(repo, {"a.py": base}, {"a.py": head})["verdict"] == verdict
