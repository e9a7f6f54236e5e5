"""Python as a `Language`, and a revision's Python modules."""

import re
import sys
from collections.abc import Callable
from posixpath import basename, dirname
from weakref import WeakKeyDictionary

from pawlbot.code.facts import Facts, facts_from_json
from pawlbot.code.language import Language
from pawlbot.code.python.modules import Modules
from pawlbot.code.python.source import MANIFESTS, decode_leniently, is_python
from pawlbot.code.revision import Revision
from pawlbot.code.store import MAX_FILE_BYTES, Derivation

_MEASURING = "pawlbot.code.python.measuring"
_NOTEBOOK = "pawlbot.code.python.notebook:"
_NOTEBOOK_BYTES = 16 * MAX_FILE_BYTES  # most of one is its outputs
_INTERPRETER = re.compile(r"[/ !](python|pypy|uv run)[\d.w]*(\s|$)")


class Python(Language):
    name = key = "python"
    title = "Python"
    suffix = ".py"
    facts = Derivation(f"{_MEASURING}:measure", facts_from_json, Facts("too-large"), 150_000, ("radon", "vulture"))
    # A module too large to parse may still be the only user of a name.
    words = Derivation("pawlbot.code.python.source:python_words", str, "", 3_000_000, limit=4 * MAX_FILE_BYTES)
    cognitive = Derivation(f"{_MEASURING}:cognitive_complexities", lambda rows: rows, None, 500_000, ("complexipy",))
    maintainability = Derivation(f"{_MEASURING}:maintainability_index", int, 0, 50_000, ("radon",))
    conventions = "pawlbot.code.python.conventions:PythonConventions"
    too_deep = "is nested deeper than Python's parser allows (200 brackets, 100 blocks)"

    def owns(self, path: str) -> bool:
        return path.endswith((".py", ".pyw"))

    def runs(self, shebang: str) -> bool:
        return bool(_INTERPRETER.search(shebang))

    def decode(self, content: bytes) -> str:
        return decode_leniently(content)

    def is_test(self, path: str) -> bool:
        return path.rpartition("/")[2] in ("tests.py", "conftest.py")

    def is_package_front(self, path: str) -> bool:
        return path.endswith("__init__.py")

    def was_always_read(self, path: str) -> bool:
        return path.endswith(".py")

    def shipped_asides(
        self, revision: Revision, is_aside: Callable[[str], bool], ships: Callable[[str], bool]
    ) -> set[str]:
        from pawlbot.code.python.shipped import shipped_asides

        return shipped_asides(revision, is_aside, ships)

    def version_problem(self, source: str) -> str | None:
        from pawlbot.code.python.ruff_process import python_that_parses

        needed = python_that_parses(source)
        return needed and (
            f"uses syntax of Python {needed}, and Pawl is running on 3.{sys.version_info.minor}. "
            f"Install Pawl under Python {needed} or newer"
        )


class Notebook(Python):
    """Judged for size, complexity and copies. A notebook's names are for its reader, so none is dead."""

    name = "notebook"
    title = "Jupyter"
    facts = Python.facts._replace(function=f"{_NOTEBOOK}measure_notebook", limit=_NOTEBOOK_BYTES)
    words = Python.words._replace(function=f"{_NOTEBOOK}notebook_words", limit=_NOTEBOOK_BYTES)
    cognitive = Python.cognitive._replace(function=f"{_NOTEBOOK}notebook_cognitive", limit=_NOTEBOOK_BYTES)
    maintainability = Python.maintainability._replace(
        function=f"{_NOTEBOOK}notebook_maintainability", limit=_NOTEBOOK_BYTES
    )
    conventions = Language.conventions

    def owns(self, path: str) -> bool:
        return path.lower().endswith(".ipynb")

    def decode(self, content: bytes) -> str:
        from pawlbot.code.python.notebook import notebook_source

        return notebook_source(content)

    def shipped_asides(
        self, revision: Revision, is_aside: Callable[[str], bool], ships: Callable[[str], bool]
    ) -> set[str]:
        return set()


PYTHON = Python()
NOTEBOOK = Notebook()
_modules: WeakKeyDictionary[Revision, Modules] = WeakKeyDictionary()


def modules_of(revision: Revision) -> Modules:
    if revision not in _modules:
        files = [path for path, entry in revision.tree.items() if entry.is_file]
        projects = {dirname(path) for path in files if path.endswith(MANIFESTS) and basename(path) in MANIFESTS}
        _modules[revision] = Modules(list(filter(is_python, files)), revision.source_roots, projects)
    return _modules[revision]
