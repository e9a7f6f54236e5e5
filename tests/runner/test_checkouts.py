import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository
from pawlbot.runner.checkout import Checkout, Recipe
from pawlbot.runner.session import open_session
from tests.support.repo import Repo

SITE_PACKAGES = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
# How meson-python, scikit-build-core and Hatch hook an editable install in: ahead of `sys.path`.
EDITABLE_FINDER = """
import importlib.machinery, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        if name.split(".")[0] == "lib":
            return importlib.machinery.PathFinder.find_spec(name, ["SOURCE/lib" if "." in name else "SOURCE"])
sys.meta_path.insert(0, Finder())
"""


@contextmanager
def sides(repo, **recipe):
    with open_repository(repo.path) as repository, open_session() as session:
        comparison = compare(repository)

        def ready(side):
            checkout = Checkout(session, repository, side, getattr(comparison, side), Recipe(**recipe))
            checkout.set_up()
            return checkout

        yield ready


def output(checkout, text):
    return checkout.run(text, "test", 90).excerpt


def make_environment(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python", folder / SITE_PACKAGES


def origin(project):
    """How pip records where it installed a project from."""
    return {"lib-1.dist-info/direct_url.json": json.dumps({"dir_info": {}, "url": project.as_uri()})}


def test_each_side_is_a_repository_with_tags_and_leaves_no_trace(repo):
    repo.commit({"value": "old"})
    repo.git("tag", "-a", "v1.0", "-m", "Release")
    repo.write({"value": "new", "untracked": "too"})
    before = sorted(repo.path.rglob("*"))
    with sides(repo, setup="touch built-for-$PAWL_SIDE") as ready:
        base, head = ready("base"), ready("head")
        assert output(base, "cat value; echo; git describe; ls").split() == ["old", "v1.0", "built-for-base", "value"]
        assert output(head, "cat value untracked; git status --short") == "newtoo?? built-for-head"
        assert base.env["TRITON_CACHE_DIR"] != head.env["TRITON_CACHE_DIR"]
    assert not base.root.exists()
    assert sorted(repo.path.rglob("*")) == before


@pytest.mark.parametrize(
    ("layout", "install"),
    [
        *((layout, install) for layout in ("src", ".") for install in ("pth", "finder", "copy")),
        ("packages/core", "pth"),
        ("packages/core", "finder"),
        ("packages/core", "copy"),
        ("packages/core", "PYTHONPATH"),
    ],
)
def test_the_base_never_imports_the_head(repo, monkeypatch, layout, install):
    package = f"{layout}/lib/__init__.py"
    repo.commit({package: "SIDE = 'base'", ".gitignore": ".venv", "bench/show.py": "import lib; print(lib.SIDE)"})
    repo.write({package: "SIDE = 'head'", f"{layout}/lib/added.py": ""})
    python, site_packages = make_environment(repo.path / ".venv")
    source = str(repo.path / layout)
    installed = {
        "pth": {"lib.pth": source},
        "finder": {"lib.pth": "import _lib_editable", "_lib_editable.py": EDITABLE_FINDER.replace("SOURCE", source)},
        "copy": {"lib/__init__.py": "SIDE = 'head'", "lib/added.py": "", **origin(repo.path / layout)},
    }
    Repo(site_packages).write({"dependency.py": "", **installed.get(install, {})})
    if install == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", source)
    assert subprocess.check_output([python, repo.path / "bench/show.py"], text=True) == "head\n"
    with sides(repo) as ready:
        base = ready("base")
        assert output(base, f"{python} bench/show.py") == "base"
        assert "No module named 'lib.added'" in output(base, f"{python} -c 'import dependency, lib.added'")
        assert output(ready("head"), f"{python} bench/show.py") == "head"


def test_an_editable_install_by_the_other_sides_setup_is_redirected(repo, tmp_path):
    repo.change({"deep/er/mod.py": "print('base')"}, {"deep/er/mod.py": "print('head')"})
    python, site_packages = make_environment(tmp_path / "shared")
    with sides(repo, setup=f"echo $PWD/deep/er > {site_packages}/mod.pth") as ready:
        base, head = ready("base"), ready("head")
        assert [output(side, f"{python} -c 'import mod'") for side in (base, head)] == ["base", "head"]


@pytest.mark.parametrize(
    "launch",
    [
        'env -i PYTHONPATH="$PYTHONPATH"',  # as pyperf starts its workers
        "PYTHONPATH=.",
        "PYTHONPATH=",
        "export PYTHONPATH='a b';",
        f"{sys.executable} -c \"dict(PYTHONPATH='a'), dict([], PYTHONPATH='a')\" &&",
    ],
)
def test_a_command_that_changes_its_environment_still_imports_its_own_side(repo, tmp_path, launch):
    repo.change({"src/mod.py": "print('base')"}, {"src/mod.py": "print('head')"})
    python, site_packages = make_environment(tmp_path / "shared")
    (site_packages / "mod.pth").write_text(str(repo.path / "src"))
    with sides(repo) as ready:
        assert output(ready("base"), f"{launch} {python} -m mod") == "base"


def test_what_the_other_side_built_into_a_shared_environment_is_refused(repo, tmp_path):
    repo.commit({"mod.py": "try: import _built\nexcept ImportError: print('fallback')"})
    python, site_packages = make_environment(tmp_path / "shared")
    with sides(repo) as ready:
        base, head = ready("base"), ready("head")
        built = {"_built.py": "print('head')", "lib-1.dist-info/RECORD": "_built.py,,", **origin(head.root)}
        Repo(site_packages).write(built)
        assert output(head, f"{python} mod.py") == "head"
        assert "`_built` is the other side's build" in output(base, f"{python} mod.py").splitlines()[-1]


def test_what_a_side_built_into_its_own_environment_wins_over_its_source(repo):
    repo.commit({"src/mod.py": "print('source')"})
    setup = f"""{sys.executable} -m venv --without-pip .venv && echo 'print("built")' > .venv/{SITE_PACKAGES}/mod.py"""
    with sides(repo, setup=setup) as ready:
        assert output(ready("base"), ".venv/bin/python -c 'import mod'") == "built"


def test_the_users_own_sitecustomize_still_runs(repo, tmp_path):
    repo.commit({"value": ""})
    Repo(tmp_path).write({"hooks/sitecustomize.py": "print('ran')"})
    with sides(repo, env={"PYTHONPATH": str(tmp_path / "hooks")}) as ready:
        assert output(ready("base"), f"{sys.executable} -c pass") == "ran"


def test_tracked_programs_on_the_path_are_the_sides_own(repo, monkeypatch):
    repo.write({"bin/tool": "#!/bin/sh\necho base"})
    (repo.path / "bin/tool").chmod(0o755)
    repo.change({}, {"bin/tool": "#!/bin/sh\necho head"})
    monkeypatch.setenv("PATH", str(repo.path / "bin"), prepend=":")
    with sides(repo) as ready:
        assert output(ready("base"), "tool") == "base"


def test_setup_is_cached_by_its_declared_files_and_never_serves_stale_code(repo, tmp_path):
    repo.commit({"requirements.txt": "one", "src/mod.py": "print(1)"})
    setup = f"""
        echo ran >> {tmp_path}/setups
        {sys.executable} -m venv --without-pip .venv
        cp src/mod.py .venv/{SITE_PACKAGES}/
    """

    def run():
        with sides(repo, setup=setup, setup_cache=("requirements*.txt",)) as ready:
            printed = output(ready("head"), "test ! -e litter && touch litter && .venv/bin/python -c 'import mod'")
        return printed, Path(tmp_path, "setups").read_text().count("ran")

    assert run() == ("1", 1)
    repo.write({"src/mod.py": "print(2)"})
    assert run() == ("2", 1)
    assert run() == ("2", 1)
    repo.write({"requirements.txt": "two"})
    assert run() == ("2", 2)


@pytest.mark.parametrize("source", ["csrc/kernel.cu", "CMakeLists.txt"])
def test_a_cached_setup_is_built_again_when_compiled_code_changes(repo, source):
    repo.commit({"requirements.txt": "", source: ""})
    for version in ("old", "new"):
        repo.commit({source: version})
        with sides(repo, setup=f"cp {source} built", setup_cache=("requirements.txt",)) as ready:
            assert output(ready("head"), "cat built") == version


@pytest.mark.parametrize(("record", "expected"), [("mod.py,,", "source"), ("_mod.so,,", "built")])
def test_a_cached_subproject_gives_way_to_its_source_unless_it_was_compiled(repo, record, expected):
    repo.commit({"requirements.txt": "", "vendor/sub/mod.py": "print('source')"})
    setup = f"""
        {sys.executable} -m venv --without-pip .venv
        cd .venv/{SITE_PACKAGES}; mkdir sub-1.dist-info
        echo 'print("built")' > mod.py
        echo {record} > sub-1.dist-info/RECORD
        echo '{{"url": "file://'$PAWL_CHECKOUT'/vendor/sub"}}' > sub-1.dist-info/direct_url.json
    """
    for printed in ("built", expected):
        with sides(repo, setup=setup, setup_cache=("requirements.txt",)) as ready:
            assert output(ready("base"), ".venv/bin/python -m mod") == printed


def test_submodules_are_at_each_sides_own_commit(repo):
    inner = Repo.create(repo.path / "vendor")
    inner.commit({"version": "1"})
    repo.commit({".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = ./vendor\n'})
    repo.branch()
    inner.commit({"version": "2"})
    repo.commit()
    with sides(repo) as ready:
        assert [output(ready(side), "cat vendor/version") for side in ("base", "head")] == ["1", "2"]
