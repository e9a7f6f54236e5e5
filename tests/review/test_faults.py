"""Faults that a change brings into Python code. Each case is a file, so that one review judges many."""

from textwrap import dedent

import pytest

from tests.support.review import found, land_on_main, review

LIBRARY = """
    import dataclasses as dc
    import functools
    from dataclasses import InitVar, dataclass as record, field

    import attrs
    import library
    import torch
    import triton
    import triton.language as tl

    def fetch(url, timeout=1): ...

    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)
        return wrapper

    def api(function=None, *, name=None):
        if not name:
            return lambda given: _register(given)
        def decorator(given):
            def wrapper(*args, **kwargs):
                return given(*args, **kwargs)
            return _register(wrapper, name)
        return decorator(function)

    def _register(function, name=None): ...

    def injects(function):
        def wrapper(*args, **kwargs):
            kwargs["session"] = 1
            return function(*args, **kwargs)
        return wrapper

    @api(name="traced")
    @logged
    def traced(url): ...

    @injects
    def query(url, session): ...

    class Client:
        def __init__(self, url):
            self.callback = print
        def send(self, body):
            return body

    class Lazy:
        def __getattr__(self, name): ...

    class Printable:
        width: int

    @dc.dataclass
    class Job(Printable):
        name: str
        seed: InitVar[int]
        state: int = field(init=False)
        queue: str = field(default="", kw_only=True)

    @record(kw_only=True, frozen=True)
    class Timed(Printable):
        timeout: int

    class Named(Job): ...

    @attrs.define
    class Point:
        x: int

    class Norm(torch.autograd.Function):
        @staticmethod
        @library.contiguous
        def forward(ctx, x, eps): ...

    class Layer(torch.nn.Module):
        def forward(self, x): ...

    @triton.heuristics({"EVEN": lambda args: True})
    @triton.autotune(configs=[triton.Config({"BLOCK": n}) for n in (1, 2)], key=["n"])
    @triton.jit
    def kernel(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr, MODE: tl.constexpr): ...

    @triton.autotune(configs=configs(), key=["n"])
    @triton.jit
    def tuned(x, n, BLOCK: tl.constexpr): ...
    """
BASE = {
    "pkg/__init__.py": "",
    "pkg/lib.py": LIBRARY,
    "pkg/lazy.py": "def __getattr__(name): ...\n",
    "pkg/listed.py": "__all__ = ['shown']\nshown = hidden = 1\n",
    "pkg/neighbour.py": "def helper(): ...\n",
    "setup.py": "setup(ext_modules=[Extension('pkg.fast')])\n",
    ".gitignore": "pkg/vocabulary/**/*.model\n",
}
METHOD = "class Mine({}):\n    def run(self):\n        {}"
BROKEN = {
    "undefined-name": [
        "def run():\n    return json.dumps(1)",
        "def run():\n    try:\n        missing()\n    except Exception:\n        pass",
        "count = 0\ndef run():\n    count += 1",
        "def run(x: Missing): ...",
        "__all__ = ['missing']",
        "lib.missing()",
        "from pkg.listed import *\nprint(hidden)",
        METHOD.format("lib.Client", "self.missing()"),
        METHOD.format("", "self.missing()"),
        METHOD.format("lib.Client", "super().run()"),
        "def run():\n    client = lib.Client(1)\n    client.missing()",
    ],
    "replaced-definition": [
        "def run():\n    return 1\ndef run():\n    return 2",
        "class TestIt:\n    def test_a(self):\n        assert 1\n    def test_a(self):\n        assert 2",
        "from pkg.lib import fetch\ndef fetch(): ...",
    ],
    "broken-import": [
        "from pkg.lib import missing",
        "import pkg.missing",
        "from .missing import name",
        "from . import lazy\nfrom neighbour import helper",
        "from pkg.vocabulary import words",
        "from pkg.lazy.missing import name",
        "try:\n    from pkg import missing\nexcept:\n    pass",
    ],
    "signature": [
        "lib.fetch()",
        "lib.fetch(1, retries=2)",
        "try:\n    lib.fetch(1, 2, 3)\nexcept Exception:\n    pass",
        "def run():\n    from pkg.lib import fetch as get\n    get(1, url=2)",
        "lib.traced()",
        "lib.Client()",
        METHOD.format("", "self.step()") + "\n    def step(): ...",
        METHOD.format("lib.Client", "self.send()"),
        METHOD.format("lib.Printable, lib.Client", "super().__init__()"),
        "class Mine(lib.Client):\n    @classmethod\n    def make(cls):\n        return cls()",
        METHOD.format("", "self.layer = lib.Layer()\n        self.layer(1, 2)"),
        METHOD.format("", "self.client = lib.Client(1)\n        self.client.send()"),
        "def run(client: lib.Client):\n    client.send()",
        "lib.Job('a')",
        "lib.Job('a', 1, 'queue')",
        "lib.Job('a', 1, state=1)",
        "lib.Named('a', 1, width=1)",
        "lib.Timed(1)",
        "lib.Point()",
        "lib.Norm.apply(1)",
        "def run():\n    layer = lib.Layer().cuda()\n    layer(1, 2)",
        "lib.kernel[(1,)](1, 2)",
        "lib.kernel[(1,)](1, 2, MODE=1, stride=3)",
        "lib.tuned[(1,)](1, num_warps=4)",
    ],
}
SOUND = [
    "try:\n    unicode\nexcept NameError:\n    pass",
    "import sys\nif sys.version_info < (3,):\n    text = unicode",
    "def run(x: 'Missing'):\n    y: Other = x",
    "globals().update(made=1)\nprint(made)",
    "from elsewhere import *\nprint(anything)",
    "print(injected)  # noqa: F821",
    "from typing import overload\n@overload\ndef run(x: int): ...\n@overload\ndef run(x: str): ...\ndef run(x): ...",
    "if lib:\n    def run():\n        return 1\nelse:\n    def run():\n        return 2",
    "def run():\n    return 1\nfirst = run\ndef run():\n    return 2",
    "try:\n    from pkg.missing import name\n    name()\nexcept ImportError:\n    pass",
    "from pkg import _C, fast\nfrom pkg._version import version\nfrom pkg.lazy import anything\nimport elsewhere.x",
    "from . import lazy\nfrom neighbour import of_a_library",
    "from neighbour import helper  # run as a script",
    "lib.added = 1\nprint(lib.added, lib.__file__)",
    "class SavingMixin:\n    def run(self):\n        self.save()",
    METHOD.format("", "self.step()") + "\nclass Host(Mine):\n    def step(self): ...",
    METHOD.format("", "self.step(1)") + "\n    def step(self): ...\nclass Host(Mine):\n    def step(self, x): ...",
    METHOD.format("lib.Layer", "self.missing()"),
    METHOD.format("lib.Layer", "super().run()"),
    METHOD.format("", "super().run()"),
    METHOD.format("lib.Printable", "super().run()")
    + "\nclass Other(lib.Printable):\n    def run(self): ...\nclass Both(Mine, Other): ...",
    METHOD.format("lib.Lazy", "self.missing()"),
    METHOD.format("lib.Client", "self.callback(1)"),
    METHOD.format("", "self.client = lib.Client(1)\n        self.client = 1\n        self.client.send()"),
    "def run(client: lib.Client, layer: lib.Layer):\n    client.of_a_subclass()\n    layer.forward()",
    METHOD.format("dict", "self.get(1)"),
    "lib.query(1)\nlib.traced(1)\nlib.fetch(*lib.fetch(1))\nlib.Norm.apply(1, 2)",
    "lib.Job('a', 1, queue='q')\nlib.Named('a', seed=1)\nlib.Timed(timeout=1)\nlib.Point(x=1)",
    "lib.kernel[(1,)](1, 2, MODE=1, num_warps=4, waves_per_eu=2, launch_pdl=True)\nlib.tuned[(1,)](1, 2)",
    "import pytest\nwith pytest.raises(Exception):\n    lib.fetch()",
]


def files_of(cases, name):
    return {f"pkg/{name}_{number}.py": f"from pkg import lib\n{code}\n" for number, code in enumerate(cases)}


def faults(result):
    return {(f["rule"], f["path"]) for f in result["findings"] if f["blocking"] and f["rule"] != "size"}


ALL_BROKEN = {rule: files_of(cases, rule.replace("-", "_")) for rule, cases in BROKEN.items()}
BROKEN_FILES = {path: code for files in ALL_BROKEN.values() for path, code in files.items()}


def test_each_kind_of_new_fault_blocks_and_what_may_work_does_not(repo):
    repo.change(BASE, BROKEN_FILES | files_of(SOUND, "sound"))
    assert faults(review(repo)) == {(rule, path) for rule, files in ALL_BROKEN.items() for path in files}


def test_faults_that_were_there_never_block_even_when_edited_or_moved(repo):
    edited = {path: code.replace("def run(", "def start(").replace("(1", "(7") for path, code in BROKEN_FILES.items()}
    edited |= {path: f"import os\n{code}" for path, code in ALL_BROKEN["replaced-definition"].items()}
    moved = "def old():\n    return vanished\n"
    repo.change(BASE | BROKEN_FILES | {"a.py": f"X = 1\n{moved}"}, edited | {"a.py": "X = 1\n", "b.py": moved})
    assert faults(review(repo)) == set()


@pytest.mark.parametrize(
    ("old", "new", "user"),
    [
        ("def __init__(self, url)", "def __init__(self, url, port)", METHOD.format("lib.Client", "Mine(1)")),
        ("def send(self, body)", "def post(self, body)", METHOD.format("lib.Client", "self.send(1)")),
        ("x, eps)", "x, eps, dtype)", "lib.Norm.apply(1, 2)"),
        ('"EVEN": ', '"ODD": ', "lib.kernel[(1,)](1, 2, MODE=1)"),
        ("seed: InitVar[int]", "seed: InitVar[int]\n        size: int", "lib.Named('a', 1)"),
    ],
    ids=["constructor", "method", "autograd", "heuristics", "field"],
)
def test_a_changed_callee_breaks_an_unchanged_file(repo, old, new, user):
    repo.change(BASE | files_of([user], "user"), {"pkg/lib.py": LIBRARY.replace(old, new)})
    assert {path for _, path in faults(review(repo))} == {"pkg/user_0.py"}


def test_a_package_may_export_its_submodules_but_not_a_name_that_is_nowhere(repo):
    repo.change(BASE, {"pkg/__init__.py": "from .lib import fetch\n__all__ = ['fetch', 'lazy', 'fast', 'fetch_all']\n"})
    assert found(review(repo)) == [("undefined-name", "fetch_all", True)]


def test_deleting_a_folder_that_is_named_after_a_library_breaks_no_import(repo):
    repo.change({"tests/torch/test_a.py": "", "tests/test_b.py": "import torch\n"}, {"tests/torch/test_a.py": None})
    assert faults(review(repo)) == set()


def test_scripts_without_a_suffix_and_very_long_sums_are_judged(repo):
    script = "#!/usr/bin/env python\nfrom pkg import lib\nlib.fetch()\nmissing()\n"
    sums = "".join(f"def total():\n    return {' + '.join(digit * 900)}\n" for digit in "12")
    notebook = '{"cells": [{"cell_type": "code", "source": ["%run setup.py\\n", "made_by_setup()"]}], "nbformat": 4}'
    repo.change(BASE, {"bin/tool": script, "sums.py": sums, "try.ipynb": notebook})
    expected = {("signature", "bin/tool"), ("undefined-name", "bin/tool"), ("replaced-definition", "sums.py")}
    assert faults(review(repo)) == expected


def test_two_edits_of_one_file_that_break_only_together_block(repo):
    gap = "".join(f"X{number} = {number}\n" for number in range(9))
    text = f"import json\n{gap}# first\n{gap}# last\n"
    ours = text.replace("# last", "def load():\n    return json.loads('1')")
    repo.change({"app.py": text}, {"app.py": ours})
    land_on_main(repo, {"app.py": text.replace("import json\n", "").replace("# first", "def load(): ...")})
    blockers = [f for f in review(repo)["findings"] if f["blocking"]]
    assert {f["subject"] for f in blockers} == {"json", "load"}
    assert all(f["problem"].startswith("Once merged") for f in blockers)


def test_the_change_can_neither_configure_the_checks_nor_have_a_program_run(repo, tmp_path):
    marker = tmp_path / "ran"
    program = f"open({str(marker)!r}, 'w')\n"
    settings = "builtins = ['missing']\nexclude = ['*']\n"
    planted = {"ruff.toml": settings, "pyproject.toml": f"[tool.ruff]\n{settings}", ".gitignore": "*.pyc\n"}
    planted |= dict.fromkeys(("pkg/__init__.py", "sitecustomize.py", "ruff/__init__.py", "conftest.py"), program)
    repo.change({"app.py": "X = 1\n"}, planted | {"app.py": "import pkg\nmissing()\n"})
    assert found(review(repo)) == [("undefined-name", "missing", True)]
    assert not marker.exists()


FILES = dict.fromkeys(("NOTICE", "tools/gen.py", "csrc/ops/add.cu", "requirements/dev.txt", "pkg/sub/__init__.py"), "")
NAMERS = {
    "ci/test.sh": 'python "$ROOT/tools/gen.py" --fast\n',
    "ci/module.sh": "python -m tools.gen\n",
    "tools/beside.sh": "python ./gen.py\n",
    ".github/workflows/ci.yml": "steps:\n  - run: pip install -r ${{ github.workspace }}/requirements/dev.txt\n",
    "docker/Dockerfile.gpu": "COPY csrc /app/csrc\n",
    "MANIFEST.in": "include csrc/ops/*.cu\n",
    "sub/MANIFEST.in": "include ../NOTICE\n",
    "Makefile": "include NOTICE\n",
    "setup.py": "setup(ext_modules=[Extension('x', ['csrc/ops/add.cu'])])\n",
    "pyproject.toml": '[tool.setuptools]\npackages = ["pkg", "pkg.sub"]\n',
}
HARMLESS = {
    "ci/talk.sh": "# tools/gen.py\necho see tools/gen.py\nrm -f tools/gen.py\n",
    "ci/slow.sh": 'SLOW=(\n  "gen.py"\n)\n',
    "ci/ask.sh": "if [ -f tools/gen.py ]; then\n  python tools/gen.py\nfi\n",
    "ci/other.sh": "python other/tools/gen.py\npython never/there.py\n",
    "sub/pyproject.toml": '[tool.mypy]\nfiles = ["tools/gen.py"]\n[tool.hatch]\nexclude = [\n  "tools/gen.py",\n]\n',
    "scripts/doc.py": dedent('''\
        """Like tools/gen.py."""
        '''),
}


def test_a_removed_file_that_something_still_names_blocks(repo):
    files = {path: f"# {path}\n" for path in FILES}
    repo.change(files | NAMERS | HARMLESS, dict.fromkeys(FILES) | {"scripts/gen2.py": files["tools/gen.py"]})
    result = review(repo)
    assert faults(result) == {("missing-file", path) for path in NAMERS}
    assert "`scripts/gen2.py`" in next(f["action"] for f in result["findings"] if f["path"] == "ci/test.sh")


@pytest.mark.parametrize("remover", ["change", "base"])
def test_a_file_that_one_side_removes_and_the_other_names_blocks(repo, remover):
    sides = [{"tools/gen.py": None}, {"run.sh": "python tools/gen.py\n"}]
    ours, theirs = sides if remover == "change" else sides[::-1]
    repo.change({"tools/gen.py": "X = 1\n", "README.md": "Hi\n"}, ours)
    land_on_main(repo, theirs)
    assert found(review(repo)) == [("missing-file", "tools/gen.py", True)]


@pytest.mark.parametrize(
    ("before", "after", "moved", "blocks"),
    [
        ("*.json", "*.json", True, True),
        ("*.json", "*.json", False, True),
        ("out/", "out/", True, True),
        ("out/", "out/", False, False),
        ("", "*.json", False, False),
    ],
)
def test_an_ignore_rule_excuses_only_a_file_that_a_build_may_now_write(repo, before, after, moved, blocks):
    repo.commit({"out/mask.json": "[1]\n", "run.sh": "infer --mask out/mask.json\n"})
    repo.commit({".gitignore": before})
    repo.branch()
    repo.git(*(("mv", "out/mask.json", "out/masks.json") if moved else ("rm", "out/mask.json")))
    repo.commit({".gitignore": after})
    assert faults(review(repo)) == ({("missing-file", "run.sh")} if blocks else set())


def test_a_module_that_becomes_an_empty_package_breaks_old_and_rewritten_imports(repo):
    base = {"pkg/__init__.py": "", "pkg/moved.py": "class Moved: ...\n", "pkg/hidden.py": "class Hidden: ...\n"}
    users = {"a.py": "from pkg.moved import Moved\n", "b.py": "from pkg.hidden import Hidden\n"}
    head = {"pkg/moved.py": None, "pkg/moved/core.py": base["pkg/moved.py"], "c.py": users["a.py"]}
    packages = {"pkg/moved/__init__.py": "", "pkg/hidden/__init__.py": ""}
    repo.change(base | users | {"c.py": "from pkg import Moved\n"}, head | packages)
    assert faults(review(repo)) == {("stale-reference", path) for path in ("a.py", "b.py", "c.py")}


def test_a_lost_package_is_named_in_full(repo):
    base = {"pkg/__init__.py": "", "pkg/triton/__init__.py": "", "pkg/triton/util.py": "X = 1\n"}
    repo.change(base | {"a.py": "import pkg.triton.util\n"}, dict.fromkeys(list(base)[1:]))
    assert "but `pkg.triton` is no longer there" in review(repo)["findings"][0]["problem"]


def test_one_finding_names_every_line_with_the_fault(repo):
    calls = "from lib import scale\n" + "scale(1)\n" * 3
    repo.change({"lib.py": "def scale(x): ...\n", "app.py": calls}, {"lib.py": "def scale(x, by): ...\n"})
    [finding] = [each for each in review(repo)["findings"] if each["rule"] == "signature"]
    assert (finding["line"], finding["action"].endswith("See also lines 3 and 4.")) == (2, True)
