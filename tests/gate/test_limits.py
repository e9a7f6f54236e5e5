import pytest

from tests.gate.samples import blockers, branchy, gate, rows, steps

CC = "cyclomatic-complexity"
ONLY_CYCLOMATIC = """
[rules]
dead-code = "off"
duplicate-code = "off"
cognitive-complexity = "off"
"""


def judge(repo, base, head, config=""):
    repo.change({"pawl.toml": ONLY_CYCLOMATIC + config} | base, head)
    return gate(repo)


def values(result, metric=CC):
    return rows(result, metric, "unit", "base", "head", "status", "blocking")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (5, 20, []),
        (20, 21, [("f", 20, 21, "new", True)]),
        (25, 26, [("f", 25, 26, "worse", True)]),
        (26, 25, [("f", 26, 25, "improved", False)]),
        (76, 2, [("f", 76, 2, "fixed", False)]),
    ],
)
def test_only_getting_worse_over_the_limit_fails(repo, before, after, expected):
    assert values(judge(repo, {"a.py": branchy("f", before)}, {"a.py": branchy("f", after)})) == expected


def test_untouched_debt_in_a_touched_file_is_outside_the_change(repo):
    result = judge(repo, {"a.py": branchy("f", 30)}, {"a.py": "import os\n\n\n" + branchy("f", 30)})
    assert result["findings"] == []
    assert [(debt["unit"], debt["value"]) for debt in result["outside"]] == [("f", 30)]


@pytest.mark.parametrize(
    "head",
    [
        {"a.py": None, "dossier é/b c.py": branchy("f", 30)},
        {"a.py": branchy("g", 30)},
        {"a.py": "", "b.py": branchy("g", 29)},
        {"a.py": "class C:\n" + branchy("f", 30, indent="    ", arguments="self, value")},
        {"a.py": branchy("f", 30).replace(": return", ":  # why\n        return").replace("'", '"')},
        {"a.py": "def f(value):\n    return _f(value)\n" + branchy("_f", 30)},
    ],
    ids=["file", "name", "file, name and edit", "class", "format", "wrapped"],
)
def test_debt_follows_the_code_to_the_gate_and_the_baseline(repo, head):
    repo.commit({"pawl.toml": ONLY_CYCLOMATIC, "a.py": branchy("f", 30)})
    repo.pawl("baseline", "update")
    repo.change({}, head)
    assert gate(repo)["verdict"] == "pass"
    assert repo.pawl("baseline", "check").status == 0
    repo.pawl("baseline", "update")
    assert (repo.path / "pawl-baseline.txt").read_text().count(CC) == 1
    assert gate(repo)["verdict"] == "pass"


def test_a_move_that_also_grows_fails(repo):
    result = judge(repo, {"a.py": branchy("f", 30)}, {"a.py": "", "b.py": branchy("g", 31)})
    assert values(result) == [("g", 30, 31, "worse", True)]


def test_a_split_passes_when_the_debt_fell(repo):
    parts = branchy("first", 40) + branchy("second", 25, first=39)
    result = judge(repo, {"a.py": branchy("f", 76)}, {"a.py": parts})
    assert values(result) == [("first", 76, 40, "improved", False), ("second", 76, 25, "improved", False)]


def test_a_split_that_multiplies_the_debt_fails(repo):
    parts = branchy("first", 70) + branchy("second", 60)
    assert blockers(judge(repo, {"a.py": branchy("f", 76)}, {"a.py": parts})) == [(CC, "a.py", "second")]


def test_an_unrelated_function_inherits_nothing(repo):
    result = judge(repo, {"a.py": branchy("old", 76)}, {"a.py": branchy("new", 30, word="other")})
    assert sorted(values(result)) == [("new", None, 30, "new", True), ("old", 76, None, "fixed", False)]


@pytest.mark.parametrize(
    "layout",
    ["class C:\n    @property\n{}    @v.setter\n{}", "if FAST:\n{}else:\n{}"],
    ids=["getter and setter", "under if"],
)
def test_namesakes_stay_apart(repo, layout):
    def source(first, second):
        return layout.format(branchy("v", first, indent="    "), branchy("v", second, word="other", indent="    "))

    result = judge(repo, {"a.py": source(40, 5)}, {"a.py": source(5, 30)})
    assert sorted(rows(result, CC, "base", "head", "blocking")) == [(5, 30, True), (40, 5, False)]


def test_every_other_limit_is_measured(repo):
    nested = "".join(f"{'    ' * depth}if a > {depth}:\n" for depth in range(1, 9))
    source = f"def deep(a):  # noqa: complexipy\n{nested}{'    ' * 9}return a\n"
    source += "class C:\n    def wide(self, a, b, c, d, e, f, g, h, i, *rest): ...\n" + steps("long", 100) + "\n" * 900
    repo.change(
        {"pawl.toml": '[rules]\ndead-code = "off"\n[gate.limits]\nmaintainability-index = 90'}, {"a.py": source}
    )
    measured = {found["metric"]: (found["unit"], found["head"]) for found in gate(repo)["findings"]}
    assert measured.pop("maintainability-index")[1] < 90
    assert measured == {
        "cognitive-complexity": ("deep", 36),
        "nested-blocks": ("deep", 8),
        "arguments": ("C.wide", 9),
        "function-lines": ("long", 101),
        "module-lines": ("<module>", 1013),
    }


@pytest.mark.parametrize(
    ("before", "config", "blocking"),
    [(990, "", True), (1005, "", False), (1005, '[gate]\nmodule-growth = "block"', True)],
)
def test_a_long_module_blocks_on_crossing_the_limit(repo, before, config, blocking):
    result = judge(repo, {"a.py": "print()\n" * before}, {"a.py": "print()\n" * 1010}, config)
    assert rows(result, "module-lines", "blocking") == [(blocking,)]


def test_reformatting_a_long_function_does_not_fail(repo):
    result = judge(repo, {"a.py": steps("f", 110)}, {"a.py": steps("f", 110).replace("len(", "len(\n")})
    assert result["verdict"] == "pass"


def test_tests_generated_and_excluded_files_are_left_out_and_paths_have_their_limits(repo):
    config = (
        '[gate]\nexclude = ["vendor/**"]\n[[gate.overrides]]\npaths = ["kernels/"]\nlimits.cyclomatic-complexity = 40'
    )
    names = ["tests/test_a.py", "vendor/a.py", "api/a_pb2.py", "kernels/a.py", "a.py"]
    base = {"api/.gitattributes": "*_pb2.py linguist-generated=true\n"}
    result = judge(repo, base, dict.fromkeys(names, branchy("f", 30)), config)
    assert blockers(result) == [(CC, "a.py", "f")]


def test_an_exact_revert_passes_with_its_debt_listed(repo):
    repo.commit({"pawl.toml": ONLY_CYCLOMATIC, "a.py": branchy("f", 30)})
    cleanup = repo.commit({"a.py": branchy("f", 2)})
    repo.commit({"README.md": "Later work\n"})
    repo.branch()
    repo.git("revert", "--no-edit", cleanup)
    result = gate(repo)
    assert (result["verdict"], result["reverts"], values(result)) == ("pass", cleanup, [("f", 2, 30, "new", False)])
    repo.commit({"a.py": branchy("f", 31)}, message=f"This reverts commit {cleanup}.")
    assert gate(repo)["verdict"] == "fail"


def test_staged_content_is_what_the_hook_judges(repo):
    repo.change({"pawl.toml": ONLY_CYCLOMATIC}, {})
    repo.write({"a.py": branchy("f", 30)})
    repo.git("add", "a.py")
    repo.write({"a.py": branchy("f", 3)})
    assert (gate(repo, "--staged")["verdict"], gate(repo)["verdict"]) == ("fail", "pass")


def test_pallas_kernels_and_their_launchers_are_not_judged_on_arguments(repo):
    refs, plain = (", ".join(f"a{n}{suffix}" for n in range(10)) for suffix in ("_ref", ""))
    source = f"def kernel({refs}): ...\ndef run({plain}): pl.pallas_call(kernel)\ndef other({plain}): ...\n"
    repo.change({}, {"a.py": source})
    assert rows(gate(repo), "arguments", "unit") == [("other",)]
