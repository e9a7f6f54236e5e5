import pytest

from tests.gate.samples import NO_DEAD_CODE, blockers, gate, rows, steps

PAIR = {"a.py": steps("one", 12), "b.py": steps("two", 12)}


def judge(repo, base, head):
    repo.change({"pawl.toml": NO_DEAD_CODE} | base, head)
    return gate(repo)


@pytest.mark.parametrize(("lines", "blocks"), [(9, False), (10, True)])
def test_a_copy_is_reported_at_the_copy_whatever_its_formatting(repo, lines, blocks):
    copy = "import os\n" + steps("two", lines).replace(" + ", "+").replace("))\n", "),\n)  # note\n\n")
    result = judge(repo, {"z.py": steps("one", lines)}, {"a.py": copy})
    assert blockers(result) == [("duplicate-code", "a.py", "two")] * blocks
    assert all("`one` (line 2 of `z.py`)" in found["problem"] for found in result["findings"])


@pytest.mark.parametrize(
    ("base", "head", "copy"),
    [
        (PAIR, {"c.py": steps("three", 12)}, ("c.py", "three")),
        ({"a.py": steps("one", 12)}, {"a.py": steps("two", 12) + steps("one", 12)}, ("a.py", "two")),
        ({}, PAIR, ("b.py", "two")),
    ],
    ids=["third", "above its original", "both new"],
)
def test_one_new_copy_is_one_finding(repo, base, head, copy):
    assert blockers(judge(repo, base, head)) == [("duplicate-code", *copy)]


@pytest.mark.parametrize(
    "head",
    [
        {"b.py": "", "c.py": steps("renamed", 12)},
        {path: source.replace("* 5", "* 55") for path, source in PAIR.items()},
        {path: source.replace("len(", "hash(", 8) for path, source in PAIR.items()},
        {"tests/test_a.py": steps("three", 12)},
    ],
    ids=["moved", "both edited alike", "both rewritten alike", "in a test"],
)
def test_an_old_pair_is_not_blamed_again(repo, head):
    assert judge(repo, PAIR, head)["verdict"] == "pass"


def calls(name, count, between):
    arguments = between.join(f"option_{n}=settings.option_{n}" for n in range(8))
    return f"def {name}(settings):\n" + "".join(f"    build_{n}({arguments})\n" for n in range(count))


@pytest.mark.parametrize(("count", "expected"), [(1, []), (2, [(10, False)]), (5, [(25, True)])])
def test_a_long_statement_counts_as_several_lines_however_it_is_wrapped(repo, count, expected):
    result = judge(repo, {"a.py": calls("one", count, ",\n        ")}, {"b.py": calls("two", count, ", ")})
    assert rows(result, "duplicate-code", "head", "blocking") == expected


def test_editing_long_statements_to_match_their_twins_is_not_copying(repo):
    twin = calls("two", 3, ", ")
    base = {"a.py": calls("one", 3, ", "), "b.py": twin.replace("option_0=", "first=")}
    assert judge(repo, base, {"b.py": twin})["verdict"] == "pass"


def test_an_old_copy_may_not_be_swapped_for_a_copy_of_something_else(repo):
    head = {"a.py": PAIR["a.py"] + "\n", "b.py": steps("two", 12, word="other")}
    result = judge(repo, PAIR | {"c.py": steps("three", 12, word="other")}, head)
    assert blockers(result) == [("duplicate-code", "b.py", "two")]


def test_removing_a_copy_is_an_improvement(repo):
    assert rows(judge(repo, PAIR, {"b.py": None}), "duplicate-code", "status", "base") == [("fixed", 12)]


CHAIN = {
    "src/p/__init__.py": "",
    "src/p/a.py": "from p import b\n",
    "src/p/b.py": "from .c import x\n",
    "src/p/c.py": "",
}


def test_a_new_cycle_is_reported_with_its_path(repo):
    (found,) = judge(repo, CHAIN, {"src/p/c.py": "x = 1\nimport p.a\n"})["findings"]
    assert (found["path"], found["line"], found["head"], found["blocking"]) == ("src/p/c.py", 2, 3, True)
    assert "`p.c` → `p.a` → `p.b` → `p.c`" in found["problem"]


def test_an_import_in_a_class_body_is_an_edge_and_one_in_a_method_is_not(repo):
    nested = (
        "class Outer(\n    dict,\n):\n    def late(self):\n        import p.d\n    class Inner:\n        import p.c\n"
    )
    base = CHAIN | {"src/p/b.py": nested, "src/p/d.py": ""}
    findings = judge(repo, base, {"src/p/c.py": "import p.a\n", "src/p/d.py": "import p.a\n"})["findings"]
    assert [(found["path"], found["head"]) for found in findings] == [("src/p/c.py", 3)]


@pytest.mark.parametrize("guard", ["if TYPE_CHECKING:", "if typing.TYPE_CHECKING:", "def late():"])
def test_imports_that_do_not_run_on_import_are_not_edges(repo, guard):
    assert judge(repo, CHAIN, {"src/p/c.py": f"{guard}\n    import p.a\n"})["findings"] == []


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ({"src/p/c.py": "import p.d\n", "src/p/d.py": "import p.a\n"}, [("worse", 3, 4)]),
        ({"src/p/a.py": "from p import b, c\n"}, []),
        ({"src/p/c.py": None, "src/p/d.py": "import p.a\n", "src/p/b.py": "from .d import x\n"}, []),
        ({"src/p/c.py": ""}, [("fixed", 3, 0)]),
    ],
    ids=["grown", "same members", "renamed", "broken"],
)
def test_an_old_cycle(repo, head, expected):
    result = judge(repo, CHAIN | {"src/p/c.py": "import p.a\n"}, head)
    assert rows(result, "import-cycle", "status", "base", "head") == expected


def test_a_monorepo_names_its_source_roots(repo):
    config = NO_DEAD_CODE + '[gate]\nsource-roots = ["services/one", "./services/two/"]\n'
    base = {"pawl.toml": config, "services/one/api/views.py": "import core.models\n", "services/two/core/models.py": ""}
    assert rows(judge(repo, base, {"services/two/core/models.py": "import api.views\n"}), "import-cycle", "head") == [
        (2,)
    ]


@pytest.mark.parametrize("folder", ["libs/one", "libs/one/src"])
def test_a_cycle_in_a_namespace_package_with_its_own_manifest(repo, folder):
    base = {"libs/one/pyproject.toml": "", f"{folder}/ns/core/a.py": "import ns.b\n", f"{folder}/ns/b.py": ""}
    result = judge(repo, base, {f"{folder}/ns/b.py": "from ns.core import a\n"})
    assert blockers(result) == [("import-cycle", f"{folder}/ns/b.py", "<module>")]


@pytest.mark.parametrize(("name", "blocks"), [("_C", False), ("_version", False), ("LIMIT", True), ("starred", True)])
def test_a_module_that_a_build_supplies_is_no_edge_to_its_package(repo, name, blocks):
    front = "from . import _C, a\nfrom .b import *\nLIMIT = 1\n"
    base = {"p/__init__.py": front, "p/a.py": "from . import _C\n", "p/b.py": "starred = 1\n"}
    result = judge(repo, base, {"p/a.py": f"from . import _C\nfrom p import {name}\n"})
    assert rows(result, "import-cycle", "status", "head") == [("new", 2)] * blocks


def ring(package, size):
    files = {f"{package}/m{n}.py": f"import {package}.m{(n + 1) % size}\n" for n in range(size)}
    return files | {f"{package}/__init__.py": ""}


def test_a_package_on_an_old_cycle_may_be_renamed(repo):
    repo.commit(ring("old", 3))
    repo.pawl("baseline", "update")
    assert judge(repo, {}, dict.fromkeys(ring("old", 3)) | ring("renamed", 3))["findings"] == []
    assert repo.pawl("baseline", "check").status == 0


@pytest.mark.parametrize(("size", "blocks"), [(9, True), (10, False)])
def test_joining_a_large_old_cycle_is_a_note(repo, size, blocks):
    repo.commit(ring("p", size))
    repo.pawl("baseline", "update")
    assert rows(judge(repo, {}, ring("p", size + 1)), "import-cycle", "status", "blocking") == [("worse", blocks)]
    assert repo.pawl("baseline", "check").status == blocks
