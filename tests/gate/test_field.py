"""What the limits know of GPU code, of honest changes, and of overrides."""

from textwrap import indent

import pytest

from pawlbot.config.loading import parse_config
from pawlbot.gate.rules.loosening import loosenings
from tests.gate.samples import blockers, branchy, gate, rows, steps

CC = "cyclomatic-complexity"
RULES = '[rules]\ndead-code = "off"\nduplicate-code = "off"\n'
MANY = ", ".join(f"a{n}" for n in range(12))
BRANCHES = " or ".join(f"x == {n}" for n in range(40))


def judge(repo, base, head, config=""):
    repo.change({"pawl.toml": RULES + config} | base, head)
    return gate(repo)


def blocked(result):
    return [unit for _, _, unit in blockers(result)]


def test_only_arguments_that_could_be_grouped_count(repo):
    kernels = ["triton.jit", "jit", "numba.njit(cache=True)", "cuda.jit", "cute.kernel", "wp.func", "T.prim_func"]
    source = "".join(f"@{name}\ndef kernel{n}({MANY}): ...\n" for n, name in enumerate(kernels))
    source += f"""
@torch.library.custom_op("a::b")
def operator({MANY}): ...
class Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx, {MANY}): ...
    def backward(ctx, {MANY}): ...
    @staticmethod
    def helper({MANY}): ...
def options(a, *, {MANY}): ...
def launcher({MANY}): kernel0[grid]({MANY})
def packed({MANY}): fused[grid](*a0)
def tiled({MANY}): ct.launch(stream, grid, kernel0, ({MANY}))
def dispatch({MANY}): handlers[a0](a1)
def api(a, {MANY.replace(",", "=0,")}=0): ...
@cache
def plain({MANY}): ...
"""
    assert blocked(judge(repo, {}, {"a.py": source})) == ["Fused.helper", "dispatch", "plain"]


@pytest.mark.parametrize(("moved", "expected"), [(15, []), (0, ["part"])])
def test_a_helper_is_not_blocked_for_arguments_if_its_split_lowered_the_debt(repo, moved, expected):
    tail = "    print(1)\n    print(2)\n    print(3)\n"
    base = branchy("f", 30).replace("    return value\n", tail)
    rest = branchy("f", 30 - moved).replace("    return value\n", "    part(value)\n")
    part = branchy("part", moved + 1, first=29 - moved, arguments=f"value, {MANY}").replace("    return value\n", tail)
    assert blocked(judge(repo, {"a.py": base}, {"a.py": rest + part})) == expected


@pytest.mark.parametrize(("branches", "blocks"), [(20, False), (21, True)])
def test_defaults_alone_make_a_note(repo, branches, blocks):
    defaults = '    print(value or "", value or [], value or 0, value or {})\n    return value\n'
    head = branchy("f", branches).replace("    return value\n", defaults)
    assert rows(judge(repo, {"a.py": branchy("f", 20)}, {"a.py": head}), CC, "blocking") == [(blocks,)]


@pytest.mark.parametrize(
    ("top", "blocks"),
    [
        ("# Licence\n" * 15 + "\n", False),
        ('"""Why.\n\n' + "Text\n" * 9 + '"""\n\n', False),
        ("# A\nx = 1\ny = 2\n", True),
    ],
    ids=["licence", "docstring", "code"],
)
def test_prose_may_take_a_module_past_its_limit(repo, top, blocks):
    body = "".join(f"v{n} = {n}\n" for n in range(49))
    result = judge(repo, {"a.py": body}, {"a.py": top + body}, "[gate.limits]\nmodule-lines = 50\n")
    assert rows(result, "module-lines", "blocking") == [(blocks,)]


@pytest.mark.parametrize(("word", "expected"), [("value", []), ("other", ["Job.run", "Job.run"])])
def test_debt_follows_a_function_that_becomes_a_renamed_method(repo, word, expected):
    method = branchy("run", 35, word=f"self.{word}", indent="    ", arguments="self")
    assert blocked(judge(repo, {"a.py": branchy("promote", 35)}, {"a.py": "class Job:\n" + method})) == expected


@pytest.mark.parametrize(("inner", "own", "expected"), [(60, 60, []), (101, 5, ["make.C.m"]), (60, 101, ["make"])])
def test_a_factory_is_not_blocked_for_the_length_of_what_it_defines(repo, inner, own, expected):
    method = indent(steps("m", inner, word="self"), " " * 8)
    source = steps("make", own).replace(":\n", f":\n    class C:\n{method}", 1)
    assert blocked(judge(repo, {}, {"a.py": source})) == expected


def test_a_lambda_hides_nothing(repo):
    lambda_ = f"lambda x: {BRANCHES}"
    places = [
        f"def f(key={lambda_}): ...",
        f"def f(*, key={lambda_}): ...",
        f"@when({lambda_})\ndef f(): ...",
        f"def f() -> Annotated[int, {lambda_}]: ...",
        f"class C(Base, key={lambda_}): ...",
        f"class C:\n    key = {lambda_}",
        f"class C:\n    def f(self, key={lambda_}): ...",
        f"assert (key := {lambda_})",
    ]
    head = {f"m{n}.py": source + "\n" for n, source in enumerate(places)}
    assert [path for _, path, _ in blockers(judge(repo, {}, head))] == list(head)


def test_overrides_set_rules_and_limits_by_path_and_by_decorator(repo):
    config = """
[[gate.overrides]]
paths = ["ops/"]
rules = { cyclomatic-complexity = "note", dead-code = "block" }
[[gate.overrides]]
decorators = ["tuned"]
limits.cyclomatic-complexity = 30
[[gate.overrides]]
paths = ["b.py"]
decorators = ["@lib.raw"]
rules.cyclomatic-complexity = "off"
"""
    raw = "@lib.raw\nclass C:\n" + branchy("m", 25, indent="    ")
    head = {"ops/a.py": branchy("_f", 25), "a.py": "@x.tuned(1)\n" + branchy("g", 25) + raw, "b.py": raw}
    result = judge(repo, {}, head, config)
    assert blockers(result) == [(CC, "a.py", "C.m"), ("dead-code", "ops/a.py", "_f")]
    assert rows(result, CC, "path") == [("a.py",), ("ops/a.py",)]
    repo.write({"pawl-baseline.txt": "# pawl baseline, format 2\n"})
    assert blockers(repo.pawl("baseline", "check", "--format", "json").json) == blockers(result)


@pytest.mark.parametrize(
    ("loose", "key"),
    [
        ('paths = ["later/"]\nrules.dead-code = "note"', "gate.overrides.rules.dead-code"),
        ('decorators = ["jit"]\nrules."ruff:F" = "off"', "gate.overrides.rules.ruff:F"),
        ('decorators = ["jit"]\nlimits.nested-blocks = 6', "gate.overrides.nested-blocks"),
        ('paths = ["[ab].py"]\ndecorators = ["jit"]\nrules.arguments = "off"', "gate.overrides.rules.arguments"),
    ],
)
def test_an_override_that_checks_less_loosens_policy(loose, key):
    strict, loose = parse_config(b""), parse_config(f"[[gate.overrides]]\n{loose}".encode())
    assert (list(loosenings(strict, loose, [])), loosenings(loose, strict, [])) == ([key], {})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("limits.arguments = 9", "needs `paths`, `languages` or `decorators`"),
        ('paths = ["*"]\nrules.policy = "off"', "cannot set `policy`"),
        ('decorators = ["jit()"]', "without arguments"),
    ],
)
def test_a_bad_override_names_its_fault(repo, table, cause):
    repo.change({"pawl.toml": f"[[gate.overrides]]\n{table}"}, {})
    assert cause in gate(repo)["error"]


def test_a_function_is_reported_once_and_old_debt_in_one_line(repo):
    old = branchy("old", 40, word="w")
    result = judge(repo, {"a.py": old}, {"a.py": old + branchy("f", 40, arguments=f"value, {MANY}")})
    report = repo.pawl("gate", "--base", "main", "--format", "markdown").stdout
    [bullet] = [line for line in report.splitlines() if "`f`" in line]
    assert len(result["findings"]) == 3 and all(found["key"] in bullet for found in result["findings"])
    assert "1 finding to fix" in report and "Outside this change: 1 place" in report and "old" not in report
    assert len(repo.pawl("gate", "--base", "main", "--format", "github").stdout.splitlines()) == 1


def test_show_totals_folders_ranks_by_debt_and_edits_and_takes_a_path(repo):
    files = {"src/x/a.py": branchy("f", 28), "src/x/b.py": branchy("g", 21), "src/y/c.py": branchy("h", 22)}
    repo.commit({"pawl.toml": RULES} | files)
    repo.commit({"src/y/c.py": branchy("h", 23)})
    repo.pawl("baseline", "update")
    shown = repo.pawl("baseline", "show", "--format", "json").json
    assert shown["folders"] == [{"path": "src/x", "entries": {CC: 2}}, {"path": "src/y", "entries": {CC: 1}}]
    assert [(spot["unit"], spot["edits"]) for spot in shown["worst"]] == [("h", 1), ("f", 0), ("g", 0)]
    part = repo.pawl("baseline", "show", "src/x").stdout
    assert part.index("Folder") < part.index("a.py::f") and "c.py" not in part
    assert "not a file or folder" in repo.pawl("baseline", "show", "src/z").stderr
