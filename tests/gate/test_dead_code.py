import pytest

from tests.gate.samples import blockers, branchy, gate, rows

LIBRARY = {"pyproject.toml": '[build-system]\nbuild-backend = "hatchling.build"\n', "lib/__init__.py": ""}

NOT_DEAD = """
    import abc, dataclasses, enum, json, typing
    from decimal import Decimal
    from pydantic import BaseModel, field_validator
    from web import app

    __all__ = ["Colour", "Point", "Row", "Model", "Reader", "Base", "Encoder"]
    __all__ += ["exported"]

    class Colour(enum.Enum):
        RED = 1

    @dataclasses.dataclass
    class Point:
        across: int = 0

    class Row(typing.TypedDict):
        cells: "list[Decimal]"

    class Model(BaseModel):
        size: int

        @field_validator("size")
        def _check_size(cls, value, info):
            return value

    class Reader(typing.Protocol):
        def read_some(self, count): ...

    class Base(abc.ABC):
        @abc.abstractmethod
        def _hook(self, context): ...

    class Encoder(json.JSONEncoder):
        def default(self, o):
            return str(self)

    @app.route("/")
    def _index(request):
        return app

    def exported():
        return
        yield

    def start_here(): ...
"""
CONFTEST = """
    import pytest

    def pytest_configure(config):
        print("configured")

    @pytest.fixture(autouse=True)
    def _clean(tmp_path):
        yield
"""


def dead(result):
    return sorted(rows(result, "dead-code", "path", "unit", "status", "blocking"))


def test_what_frameworks_use_is_not_dead(repo):
    manifest = '[project.scripts]\ntool = "a:start_here"\n'
    repo.change({}, {"a.py": NOT_DEAD, "conftest.py": CONFTEST, "pyproject.toml": manifest})
    assert dead(gate(repo)) == []


def test_near_certain_dead_code_blocks_and_the_rest_is_a_note(repo):
    source = """
        import os
        from . import signals

        def _private(): ...
        def public(): ...
        def _tested(): ...

        def __getattr__(name):
            leftover = name
            return name
            print(name)
    """
    test = "from lib.a import _tested\n\ndef test_it():\n    _tested()\n"
    repo.change(LIBRARY | {"lib/signals.py": ""}, {"lib/a.py": source, "tests/test_a.py": test})
    assert dict(rows(gate(repo), "dead-code", "unit", "blocking")) == {
        "os": True,
        "signals": False,
        "_private": True,
        "public": True,
        "_tested": False,
        "__getattr__.leftover": True,
        "__getattr__.<unreachable>": True,
    }


@pytest.mark.parametrize(
    "offer",
    [
        {"README.md": "Call `offered`."},
        {"docs/api.rst": ".. automodule:: lib.a\n"},
        {"lib/__init__.py": "from .a import *\n"},
        {"tests/test_a.py": "from lib.a import offered\noffered()\n"},
    ],
    ids=["documented", "page generated", "star-imported", "tested"],
)
def test_what_a_library_offers_is_only_a_note(repo, offer):
    repo.change(LIBRARY, {"lib/a.py": "def offered(): ...\n"} | offer)
    assert dead(gate(repo)) == [("lib/a.py", "offered", "new", False)]


def test_functions_that_a_tool_calls_by_name_are_only_notes(repo):
    files = ("gunicorn.conf.py", "hubconf.py", "dodo.py", "benchmarks/decode.py")
    repo.change({}, {path: f"def hook_{number}(): ...\n" for number, path in enumerate(files)})
    assert rows(gate(repo), "dead-code", "blocking") == [(False,)] * len(files)


def test_a_runner_may_collect_nested_functions_but_not_from_inside_a_test(repo):
    source = "def describe_it():\n    def works(): ...\n\ndef test_it():\n    def forgotten(): ...\n"
    repo.change({}, {"test_a.py": source})
    assert blockers(gate(repo)) == [("dead-code", "test_a.py", "test_it.forgotten")]


def test_neither_calling_itself_nor_a_stale_comment_keeps_a_function_alive(repo):
    base = {"a.py": "def walk(n):\n    return walk(n - 1)\n", "b.py": "import a\na.walk(1)  # walk\n"}
    repo.change(base, {"b.py": "# walk\n"})
    assert blockers(gate(repo)) == [("dead-code", "a.py", "walk")]


def test_a_public_function_of_an_application_has_no_outside_users(repo):
    repo.change({}, {"a.py": "def forgotten(): ...\n"})
    assert dead(gate(repo)) == [("a.py", "forgotten", "new", True)]


@pytest.mark.parametrize(
    ("user", "use"),
    [
        ("lib/b.py", "from lib.a import helper_one\nhelper_one()\n"),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts = x = lib.a:helper_one\n"),
        ("page.html", "{{ helper_one() }}\n"),
    ],
)
@pytest.mark.parametrize("project", [{}, LIBRARY], ids=["application", "library"])
def test_removing_the_last_use_is_told_in_the_untouched_file(repo, user, use, project):
    repo.change(project | {"lib/a.py": "def helper_one(): ...\n", user: use}, {user: "\n"})
    result = gate(repo)
    assert dead(result) == [("lib/a.py", "helper_one", "new", True)]
    assert "removes the last use" in result["findings"][0]["problem"]


def test_a_comment_or_the_baseline_is_no_use_and_a_first_use_is_a_gain(repo):
    base = {"a.py": "def _one(): ...\ndef _two(): ...\n", "b.py": "import a\na._one()\n", "c.py": "# _one\n"}
    repo.change(base | {"pawl-baseline.txt": "dead-code a.py::_one 1\n"}, {"b.py": "import a\na._two()\n"})
    assert dead(gate(repo)) == [("a.py", "_one", "new", True), ("a.py", "_two", "fixed", False)]


def test_an_import_that_others_reach_through_the_module_lives_until_they_stop(repo):
    repo.commit({"a.py": "", "b.py": "from a import sqrt\nsqrt(2)\n"})
    repo.branch("reexport")
    repo.commit({"a.py": "from math import sqrt\n"})
    assert dead(gate(repo)) == []
    repo.git("branch", "--force", "main")
    repo.commit({"b.py": "from math import sqrt\nsqrt(2)\n"})
    assert blockers(gate(repo)) == [("dead-code", "a.py", "sqrt")]


def test_old_dead_code_may_move_and_be_renamed(repo):
    body = "():\n    unused = 1\n    print(2)\n"
    repo.change({"a.py": f"import os\ndef _old{body}"}, {"a.py": None, "b.py": f"import os\ndef _new{body}"})
    assert gate(repo)["verdict"] == "pass"


def test_splitting_a_dead_function_makes_no_new_dead_code(repo):
    repo.change({"a.py": branchy("whole", 18)}, {"a.py": branchy("one", 9) + branchy("two", 9, first=9)})
    assert dead(gate(repo)) == []


@pytest.mark.parametrize(("prefix", "name"), [("'_handle_'", "_handle_stop"), ("'_handle' + '_'", "_handle_Stop")])
def test_a_name_reached_by_a_prefix_is_only_a_note(repo, prefix, name):
    repo.change({"b.py": f"import a\ngetattr(a, {prefix} + input())()\n"}, {"a.py": f"def {name}(): ...\n"})
    assert dead(gate(repo)) == [("a.py", name, "new", False)]


def test_noqa_is_honoured_and_listed_only_when_added(repo):
    repo.change({"a.py": "import os  # noqa\n"}, {"a.py": "import os  # noqa\nimport sys  # noqa: F401\n"})
    result = gate(repo)
    assert (result["verdict"], rows(result, "dead-code", "unit", "suppressed")) == ("pass", [("sys", True)])


PING_PONG = "def _ping(n):\n    return _pong(n)\n\ndef _pong(n):\n    return _ping(n)\n"
METHODS = "class A:\n    def _ping(self): self._pong()\n    def _pong(self): self._ping()\nprint(A)\n"


@pytest.mark.parametrize(
    ("head", "units"),
    [
        ({"a.py": PING_PONG}, ["_ping", "_pong"]),
        ({"a.py": METHODS}, ["A._ping", "A._pong"]),
        ({"a.py": PING_PONG + "print(_pong)\n"}, []),
        ({"a.py": PING_PONG + "print('_pong')\n"}, []),
        ({"a.py": PING_PONG.replace("return _ping", "def _ping(_): ...\n    return _ping")}, []),
        ({"a.py": PING_PONG, "b.py": "import a\na._ping(1)\n", "c.py": "def _pong(): ...\n"}, []),
        ({"a.py": "@register\n" + PING_PONG}, []),
        ({"a.py": PING_PONG.replace(":", ":  # noqa", 1)}, []),
        ({"a.py": PING_PONG, "b.py": "import a\na._pong(1)\n"}, []),
        ({"a.py": PING_PONG.replace("_ping", "ping"), "README.md": "Call `ping`."}, []),
    ],
)
def test_functions_that_call_only_each_other_are_dead(repo, head, units):
    repo.change({}, head)
    assert [unit for _, _, unit in blockers(gate(repo))] == units


def test_removing_the_one_way_into_such_functions_kills_them_all(repo):
    repo.change({"a.py": PING_PONG, "b.py": "import a\na._pong(1)\n"}, {"b.py": ""})
    assert [unit for _, _, unit in blockers(gate(repo))] == ["_ping", "_pong"]


def test_an_import_that_only_a_doctest_uses_is_alive(repo):
    doctest = '"""Not about tau.\n\n>>> round(pi,\n...       int(e))\n3.14\n"""\n'
    repo.change({}, {"a.py": doctest + "from math import e, pi, tau\n"})
    assert dead(gate(repo)) == [("a.py", "tau", "new", True)]


@pytest.mark.parametrize(("project", "blocks"), [({}, True), (LIBRARY, False)], ids=["application", "library"])
def test_a_library_may_offer_a_module_of_things_to_pick_from(repo, project, blocks):
    repo.change(project, {"lib/presets.py": "def small(): ...\ndef medium(): ...\ndef large(): ...\n"})
    assert rows(gate(repo), "dead-code", "blocking") == [(blocks,)] * 3


def test_dead_code_in_an_example_is_a_note(repo):
    repo.change({}, {"examples/a.py": "import os\n"})
    assert dead(gate(repo)) == [("examples/a.py", "os", "new", False)]


@pytest.mark.parametrize(
    ("base", "head", "blocks"),
    [
        ({".flake8": "[flake8]\nextend-ignore = E203,\n  F401\n"}, {}, False),
        ({"ruff.toml": '[lint]\nignore = [\n  "E501",  # long\n  "F401",\n]\n'}, {}, False),
        ({".pre-commit-config.yaml": "args: ['--ignore=F541, F401']\n"}, {}, False),
        ({".flake8": "[flake8]\nignore = E203\nper-file-ignores = __init__.py:F401\n"}, {}, True),
        ({}, {".flake8": "[flake8]\nignore = F401\n"}, True),
    ],
)
def test_an_unused_import_is_a_note_where_the_project_has_chosen_to_allow_them(repo, base, head, blocks):
    repo.change(base, head | {"a.py": "import os\n"})
    assert dead(gate(repo)) == [("a.py", "os", "new", blocks)]


def test_a_class_under_a_bare_decorator_dies_with_its_last_use(repo):
    repo.change({"a.py": "@dataclass\nclass _Point: ...\n", "b.py": "import a\na._Point()\n"}, {"b.py": ""})
    assert blockers(gate(repo)) == [("dead-code", "a.py", "_Point")]


THERE = "import b\ndef there(n):\n    return b.back(n)\n"
BACK = "from a import there\ndef back(n):\n    return there(n - 1)\n"


@pytest.mark.parametrize(
    ("more", "units"),
    [
        ({}, ["there", "back"]),
        (
            {"b.py": "import c\ndef back(n): c.on(n)\n", "c.py": "import a\ndef on(n): a.there(n)\n"},
            ["there", "back", "on"],
        ),
        ({"b.py": BACK + "there(1)\n"}, []),
        ({"b.py": BACK + "__all__ = ['there']\n"}, []),
        ({"b.py": BACK + "from a import there as go\ngo(1)\n"}, []),
        ({"b.py": BACK.replace("def back", "import web\n@web.route\ndef back")}, []),
        ({"b.py": BACK.replace("(n):", "(n):  # noqa")}, []),
        ({"c.py": "import b\nb.back(1)\n"}, []),
        ({"README.md": "Call `back`."}, []),
    ],
)
def test_functions_of_several_files_that_call_only_each_other_are_dead(repo, more, units):
    repo.change({}, {"a.py": THERE, "b.py": BACK} | more)
    assert [unit for metric, _, unit in blockers(gate(repo)) if metric == "dead-code"] == units


def test_removing_the_one_way_into_functions_of_several_files_is_found(repo):
    repo.change({"a.py": THERE, "b.py": BACK, "c.py": "import b\nb.back(1)\n"}, {"c.py": ""})
    assert blockers(gate(repo)) == [("dead-code", "b.py", "back")]


def test_a_file_of_format_1_need_not_hold_such_functions(repo):
    repo.commit(
        {"a.py": THERE, "b.py": BACK.replace("from a import there\n", "import a\n").replace(" there", " a.there")}
    )
    repo.commit({"pawl-baseline.txt": "import-cycle a.py::<module> 1\nimport-cycle b.py::<module> 1\n"})
    checked = repo.pawl("baseline", "check")
    assert (checked.status, "not counted when the file was written" in checked.stdout) == (0, True)


def test_the_unused_imports_of_a_file_are_reported_once(repo):
    repo.change({}, {"a.py": "import os, re\nimport sys\ndef _idle(): ...\n", "b.py": "import os\n"})
    report = repo.pawl("gate", "--base", "main").stdout
    assert "failed, 3 findings to fix" in report
    assert "Nothing uses the import os. Likewise re (line 1), sys (line 2)." in report
    assert all(found["key"] in report for found in gate(repo)["findings"])
