"""`stale-reference` and `signature`."""

import inspect

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.code.python.measuring import measure
from pawlbot.code.python.names.signature import Arguments, accepts_all_calls_of, misfit, show
from tests.support.review import found, land_on_main, review

LOAD = "def load_rows(path):\n    text = open(path).read()\n    return text.split()\n"
KEEP = "def keep():\n    return 1\n"
PACKAGE = {"src/pkg/__init__.py": "", "src/pkg/io.py": f"import json\n\n{LOAD}\n{KEEP}"}
PACKAGE["pawl.toml"] = '[rules]\napi-break = "off"\n'


def places(result, rule):
    return {(f["path"], f["line"]) for f in result["findings"] if f["rule"] == rule and f["blocking"]}


def test_every_kind_of_reference_to_a_moved_name_is_found(repo):
    users = {
        "src/pkg/absolute.py": "from pkg.io import load_rows\n",
        "src/pkg/relative.py": "def run():\n    from .io import (\n        load_rows as load,\n    )\n",
        "src/pkg/attribute.py": "from pkg import io as files\n\nfiles.load_rows('x')\n",
        "tests/test_a.py": "from unittest.mock import patch\n\n@patch('pkg.io.load_rows')\ndef test_a(_): ...\n",
        "tests/test_b.py": "from pkg import io\n\ndef b(monkeypatch):\n    monkeypatch.setattr(io, 'load_rows', 1)\n",
        "tests/test_c.py": "def test_c(mocker):\n    mocker.patch('pkg.io.json.dumps')\n",
        "pyproject.toml": '[project.scripts]\nload = "pkg.io:load_rows"\n',
        "docs/api.md": "# API\n\nCall `pkg.io.load_rows`.\n",
        "CHANGELOG.md": "Added `pkg.io.load_rows`.\n",
    }
    repo.change(PACKAGE | users, {"src/pkg/io.py": KEEP, "src/pkg/rows.py": LOAD})
    result = review(repo)
    assert places(result, "stale-reference") == {
        ("src/pkg/absolute.py", 1),
        ("src/pkg/relative.py", 2),
        ("src/pkg/attribute.py", 3),
        ("tests/test_a.py", 3),
        ("tests/test_b.py", 4),
        ("tests/test_c.py", 2),
        ("pyproject.toml", 2),
    }
    assert [(f["path"], f["line"]) for f in result["findings"] if not f["blocking"]] == [("docs/api.md", 3)]
    assert "`src/pkg/rows.py`" in result["findings"][0]["action"]


def test_references_that_work_or_expect_to_fail_are_left_alone(repo):
    users = {
        "src/pkg/other.py": "def load_rows(): ...\n",
        "src/pkg/namesake.py": "from pkg.other import load_rows\nfrom elsewhere.io import load_rows as theirs\n",
        "src/pkg/guarded.py": "try:\n    from pkg.io import load_rows\nexcept ImportError:\n    load_rows = None\n",
        "src/pkg/shadowed.py": "from pkg import io\n\ndef run(io):\n    return io.load_rows()\n",
        "src/pkg/asks.py": "from pkg import io\n\nif hasattr(io, 'load_rows'):\n    io.load_rows()\n",
        "tests/test_a.py": "from unittest.mock import patch\n\npatch('pkg.io.load_rows', create=True)\n",
    }
    repo.change(PACKAGE | users, {"src/pkg/io.py": KEEP})
    assert found(review(repo)) == []


@pytest.mark.parametrize(
    "head",
    [
        {"src/pkg/io.py": "from pkg.rows import load_rows\n", "src/pkg/rows.py": LOAD},
        {"src/pkg/io.py": "from .rows import *\n", "src/pkg/rows.py": LOAD},
        {"src/pkg/io.py": "def __getattr__(name):\n    return name\n"},
        {"src/pkg/io.py": None, "src/pkg/io/__init__.py": LOAD},
        {"src/pkg/io.py": None, "src/pkg/io.pyx": LOAD},
        {"src/pkg/io.py": "def broken(:\n"},
    ],
    ids=["re-export", "star", "getattr", "package", "cython", "unparsable"],
)
def test_a_name_that_may_still_be_there_is_not_stale(repo, head):
    repo.change(PACKAGE | {"run.py": "from pkg.io import load_rows\n"}, head)
    is_broken = "broken" in (head["src/pkg/io.py"] or "")
    assert found(review(repo)) == [("unparsable", "src/pkg/io.py", True)] * is_broken


def test_a_renamed_module_and_a_moved_file_break_imports(repo):
    mover = "from .base import keep\n" + LOAD * 3
    base = PACKAGE | {"run.py": "import pkg.io\n", "src/pkg/base.py": KEEP, "src/pkg/mover.py": mover}
    head = {"src/pkg/io.py": None, "src/pkg/files.py": PACKAGE["src/pkg/io.py"], "src/pkg/mover.py": None}
    repo.change(base, head | {"src/pkg/sub/mover.py": mover})
    assert places(review(repo), "stale-reference") == {("run.py", 1), ("src/pkg/sub/mover.py", 1)}


def test_a_patched_method_may_move_to_a_base_class_but_not_vanish(repo):
    test = "from unittest.mock import patch\npatch('pkg.api.Client.send')\npatch('pkg.api.Client.close')\n"
    base = {"pkg/__init__.py": "", "pkg/api.py": "class Client:\n    def send(self): ...\n    def close(self): ...\n"}
    head = {"pkg/api.py": "class Base:\n    def send(self): ...\nclass Client(Base):\n    pass\n"}
    repo.change(base | {"tests/test_api.py": test}, head)
    assert places(review(repo), "stale-reference") == {("tests/test_api.py", 3)}


@pytest.mark.parametrize("remover", ["change", "base"])
@pytest.mark.parametrize(
    ("rule", "module"),
    [("stale-reference", KEEP), ("signature", LOAD.replace("(path):", "(path, mode):"))],
    ids=["name", "call"],
)
def test_what_breaks_only_once_merged_blocks(repo, remover, rule, module):
    sides = [{"src/pkg/io.py": module}, {"src/pkg/new.py": "from pkg.io import load_rows\n\nload_rows('x')\n"}]
    ours, theirs = sides if remover == "change" else sides[::-1]
    repo.change(PACKAGE, ours)
    assert found(review(repo)) == []
    land_on_main(repo, theirs)
    [finding] = review(repo)["findings"]
    assert (finding["rule"], finding["path"], finding["blocking"]) == (rule, "src/pkg/new.py", True)
    assert finding["problem"].startswith("Once merged")


def test_what_the_base_broke_by_itself_is_not_charged(repo):
    user = "from pkg.io import load_rows\n\n\n\nX = 1\n"
    repo.change(PACKAGE | {"run.py": user}, {"run.py": user.replace("1", "2")})
    land_on_main(repo, {"src/pkg/io.py": KEEP})
    assert found(review(repo)) == []


API = """
    def fetch(url{extra}): ...

    @retrying
    def wrapped(url{extra}): ...

    class Client:
        def __init__(self, url{extra}): ...

        def send(self, url{extra}): ...

        @staticmethod
        def parse(url{extra}): ...
    """
CALLS = {
    "plain": "fetch('u')",
    "keyword": "fetch(url='u')",
    "constructor": "Client('u')",
    "static": "Client.parse('u')",
    "instance": "def run():\n    client = Client('u', 1)\n    client.send('u')",
    "inherited": "class Mine(Client):\n    def run(self):\n        self.send('u')",
    "parent": "class Mine(Client):\n    def __init__(self):\n        super().__init__('u')",
}
FINE = {
    "updated": "fetch('u', timeout=1)\nClient.parse('u', 1)\nClient.send(None, 'u', 1)",
    "old debt": "fetch('u', 1, retries=2)",
    "unpacked": "fetch(*arguments)\nfetch('u', **options)",
    "decorated": "wrapped('u')",
    "shadowed": "def run(fetch):\n    fetch('u')",
    "unknown": "def run(client: Client):\n    client.send('u')",
    "expected": "with pytest.raises(TypeError):\n    fetch('u')",
    "overridden": "class Mine(Client):\n    def send(self): ...\n    def run(self):\n        self.send()",
}


def test_only_calls_that_certainly_no_longer_fit_block(repo):
    users = {f"{name}.py": f"from pkg import Client, fetch, wrapped\n{code}\n" for name, code in (CALLS | FINE).items()}
    package = {"pkg/__init__.py": "from .api import Client, fetch, wrapped\n", "pkg/api.py": API.format(extra="")}
    repo.change(package | users, {"pkg/api.py": API.format(extra=", timeout")})
    assert {path for path, _ in places(review(repo), "signature")} == {f"{name}.py" for name in CALLS}


SIGNATURES = ["", "a", "a, b=1", "b, a", "a, /, b", "a, /, **k", "a, *, b", "*r, b=1", "a=1, *r, **k", "a, *, c=1"]


def parameters(text):
    return measure(f"def f({text}): ...".encode()).units[0].parameters


def fits(text, positional, keywords):
    try:
        eval(f"lambda {text}: 0")(*range(positional), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


@given(st.sampled_from(SIGNATURES), st.integers(0, 3), st.sets(st.sampled_from("abc")))
def test_calls_are_judged_as_python_judges_them(old, positional, keywords):
    works = fits(old, positional, keywords)
    assert (misfit(parameters(old), Arguments(positional, tuple(keywords), False), bound=False) is None) == works
    assert show(parameters(old)) == str(inspect.signature(eval(f"lambda {old}: 0")))
    compatible = [new for new in SIGNATURES if accepts_all_calls_of(parameters(new), parameters(old))]
    assert not works or all(fits(new, positional, keywords) for new in compatible)


RECORDS = """
    from dataclasses import KW_ONLY, dataclass, field
    from typing import ClassVar, NamedTuple

    @dataclass(frozen=True)
    class Job:
        name: str
        kinds: ClassVar[int]
        {extra}
        tags: list = field(default_factory=list)

    @dataclass
    class TimedJob(Job):
        _: KW_ONLY
        timeout: int = 1

    @dataclass
    class Hidden:
        state: int = field(init=False)
        {extra}

    @dataclass
    class Foreign(library.Model):
        name: str
        {extra}

    class Point(NamedTuple):
        x: int
        {extra}
    """


def test_the_constructors_of_dataclasses_and_named_tuples_are_checked(repo):
    broken = {"plain": "Job('a')", "child": "TimedJob('a', timeout=2)", "tuple": "Point(1)", "init": "Hidden()"}
    fine = {"updated": "Job('a', 1)\nTimedJob('a', 1, [], timeout=2)", "unsure": "Hidden(1)\nForeign('a')"}
    imports = "from jobs import Foreign, Hidden, Job, Point, TimedJob\n"
    users = {f"use_{name}.py": f"{imports}{code}\n" for name, code in (broken | fine).items()}
    repo.change({"jobs.py": RECORDS.format(extra="")} | users, {"jobs.py": RECORDS.format(extra="size: int")})
    assert {path for path, _ in places(review(repo), "signature")} == {f"use_{name}.py" for name in broken}


def test_a_call_is_checked_when_its_import_followed_a_move(repo):
    repo.change(
        {"old.py": "def load(path): ...\n", "use.py": "from old import load\nload('x')\n"},
        {"old.py": "", "new.py": "def load(path, mode): ...\n", "use.py": "from new import load\nload('x')\n"},
    )
    assert found(review(repo)) == [("signature", "load", True)]


def test_entry_points_and_patches_are_read_in_each_form(repo):
    users = {
        "setup.py": 'setup(entry_points={"console_scripts": ["x=pkg.cli:main"]})\n',
        "pyproject.toml": '[project.entry-points.pytest11]\nx = "pkg.cli"\n',
        "tests/test_cli.py": "def test_it(mocker):\n    mocker.patch(target='pkg.cli.main')\n",
    }
    comment = {"setup.cfg": "# x = pkg.cli:main\n"}
    repo.change({"pkg/__init__.py": "", "pkg/cli.py": "def main(): ...\n"} | users | comment, {"pkg/cli.py": None})
    assert {path for path, _ in places(review(repo), "stale-reference")} == set(users)


def test_a_file_that_the_change_made_unreadable_never_passes(repo, review_as_bot):
    repo.change({"app.py": "X = 1\n", "fixture.py": "def (\n"}, {"app.py": "X = (\n", "fixture.py": "def ((\n"})
    assert found(review(repo)) == [("unparsable", "app.py", True)]
    beside_the_gate = review_as_bot(description="")
    assert (beside_the_gate.findings, {skip.name for skip in beside_the_gate.skipped}) == ((), {"app.py", "fixture.py"})


def test_a_lost_method_called_on_an_unknown_object_is_a_note(repo):
    model = "class Model:\n    def estimate_load(self): ...\n"
    repo.change(
        {"model.py": model, "train.py": "def train(model):\n    model.estimate_load()\n"},
        {"model.py": model.replace("estimate", "guess")},
    )
    assert found(review(repo)) == [("stale-reference", "estimate_load", False)]


def test_many_lost_names_are_each_found_and_old_faults_stay_uncharged(repo):
    names = [f"step_{number}" for number in range(60)]
    calls = "import steps\n" + "".join(f"steps.{name}()\n" for name in names)
    defined = "".join(f"def {name}(): ...\n" for name in names[10:])
    repo.change({"steps.py": defined, "run.py": calls}, {"steps.py": "", "run.py": calls + "done = True\n"})
    assert set(found(review(repo))) == {("stale-reference", name, True) for name in names[10:]}
