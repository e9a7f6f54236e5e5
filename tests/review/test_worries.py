"""The notes on what reviewers worry about: dependencies, submodules, binaries, tolerances and public names."""

import pytest

from tests.support.review import review


def problems(repo, rule):
    return [finding["problem"] for finding in review(repo)["findings"] if finding["rule"] == rule]


PROJECT = "[project]\nname = 'a'\ndependencies = [{}]\n"
SETUP = "setup(keywords=['gpu'], install_requires=[{}])\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        ("requirements.txt", "a\n", "\ufeffA\r\nb>=2 ; os_name == 'nt'  # why\r\n-r more.txt\r\n-e .\r\n", "adds `b`"),
        ("requirements/gpu.in", "torch>=2\n", "torch==2.6 \\\n  --hash=sha256:00\n", "pins `torch==2.6`"),
        ("requirements.txt", "b\n", "git+https://git.example/a/b.git@v1\n", "pins `b @ git+https://git.example/a/b.git@v1`"),
        ("requirements.txt", "a_b==1\nc>=1\n", "A-B==2\nc>=2\n# d\n", None),
        ("pyproject.toml", PROJECT.format("'a'"), PROJECT.format("'a<2', 'b'"), "adds `b`, and pins `a<2`"),
        ("pyproject.toml", "", "[dependency-groups]\ndev = ['b', {include-group = 'c'}]\n", "adds `b`"),
        ("pyproject.toml", "", "[tool.poetry.dependencies]\npython = '^3.11'\nb = '^1'\n", "adds `b`"),
        ("pyproject.toml", "", "project = 3\n", None),
        ("setup.py", SETUP.format("'a'"), SETUP.format("'a', 'b'").replace("gpu", "cpu"), "adds `b`"),
        ("setup.cfg", "", "[options]\ninstall_requires =\n  b\n", "adds `b`"),
    ],
)  # fmt: skip
def test_a_dependency_that_is_added_or_pinned(repo, path, old, new, said):
    repo.change({path: old}, {path: new})
    assert problems(repo, "dependency") == ([f"The change {said}."] if said else [])


def test_a_moved_dependency_is_quiet_and_a_broken_manifest_is_skipped(repo):
    head = {"requirements.txt": "", "pyproject.toml": PROJECT.format("'a'"), "sub/pyproject.toml": "["}
    repo.change({"requirements.txt": "a\n"}, head)
    result = review(repo, "")
    assert (result["findings"], [skip["name"] for skip in result["skipped"]]) == ([], ["sub/pyproject.toml"])


def test_only_a_package_that_is_new_needed_and_undeclared_is_noted(repo):
    imports = "import os, yaml, cv2, app, einops.layers, rich\ntry:\n    import extra\nexcept ImportError:\n    pass\n"
    base = {"requirements.txt": "PyYAML\nopencv-python\n", "app/__init__.py": "import cv2\n"}
    repo.change(base, {"app/new.py": imports, "tests/test_a.py": "import hypothesis\n"})
    [problem] = problems(repo, "undeclared-import")
    assert "`einops` and `rich`" in problem


def test_a_submodule_that_moves(repo):
    for digit, branch in (("1", "main"), ("2", "change")):
        repo.git("checkout", "-B", branch)
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},cutlass")
        repo.git("commit", "-m", "Move")
    assert problems(repo, "submodule") == ["This submodule moves from 1111111111 to 2222222222."]


def test_a_large_binary_unless_it_only_moved(repo):
    old, new = b"\0\1" * 600_000, b"\0" * 1_500_000
    repo.change({"old.bin": old}, {"old.bin": None, "moved.bin": old, "new.pt": new, "icon.png": b"\0"})
    assert problems(repo, "large-binary") == ["The change commits binary data: `new.pt` (1.5 MB)."]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("close(a, atol=1e-5, rtol=1e-3)", "close(\n  a,\n  atol=0.01,\n  rtol=1e-3,\n)", "`atol` 1e-5 → 0.01"),
        ("atol, rtol = 1e-3, 1e-3", "atol, rtol = 1e-3, 5e-2", "`rtol` 1e-3 → 5e-2"),
        ("equal(a, places=7)", "equal(a, places=3)", "`places` 7 → 3"),
        ("const float kTOL_FP16 = 1, TOLERANCE = 1e-4f;", "const float TOLERANCE = 1e-2f;", "`TOLERANCE` 1e-4 → 1e-2"),
        ("close(a, atol=1e-2)", "close(a, atol=1e-3)  # was atol=1", None),
        ("close(a, atol=1e-3)", "close(a, atol=2 * eps)", None),
        ("close(a, atol=1e-3)", "close(b, atol=1e-1)\nclose(a, atol=1e-3, x=1)", None),
        ("run(total=1, label=2)", "run(total=9, label=3)", None),
    ],
)
def test_a_loosened_tolerance(repo, old, new, said):
    repo.change({"tests/a.cu": f"{old}\n", "a.cu": "atol = 1\n"}, {"tests/a.cu": f"{new}\n", "a.cu": "atol = 2\n"})
    assert problems(repo, "tolerance") == ([f"A test's tolerance is loosened: {said}."] if said else [])


API = "def fetch(url, timeout=1):\n    return url\n\n\nclass Pool:\n    def get(self):\n        return 1\n"


@pytest.mark.parametrize(
    ("path", "new", "said"),
    [
        ("lib/api.py", API.replace("timeout=1", "timeout"), "breaks calls to `fetch`"),
        ("lib/api.py", API.partition("class")[0], "no longer offers `Pool`"),
        ("lib/api.py", API.replace("def get", "def take"), "no longer offers `Pool.get`"),
        ("lib/api.py", API.replace("fetch", "load") + "fetch = load\n", None),
        ("lib/api.py", API.replace("timeout=1", "timeout=2, retries=0"), None),
        ("lib/deep/impl.py", "", "no longer offers `fetch`"),
        ("lib/deep/inner.py", API.partition("class")[0], None),
        ("script.py", "", None),
    ],
)
def test_a_public_name_that_is_removed_or_broken(repo, path, new, said):
    repo.change({"lib/__init__.py": "from .deep.impl import fetch\n", path: API}, {path: new})
    assert problems(repo, "api-break") == ([f"This module {said}."] if said else [])


def test_an_api_break_blocks_only_when_set_to(repo):
    repo.change({"lib/__init__.py": API}, {"lib/__init__.py": ""})
    assert review(repo)["verdict"] == "pass"
    repo.switch("main")
    repo.commit({"pawl.toml": '[rules]\napi-break = "block"\n'})
    repo.switch("change")
    assert review(repo)["verdict"] == "fail"
