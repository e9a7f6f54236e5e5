import argparse
import ast
import dataclasses
import gc
import tarfile
from pathlib import Path
from textwrap import dedent

import pytest
from radon.complexity import cc_visit
from radon.visitors import Function
from vulture import Vulture

from pawlbot.code.paths import kind_by_name
from pawlbot.code.python.eager_imports import eager_imports
from pawlbot.code.python.measuring import measure
from pawlbot.code.python.modules import Modules
from pawlbot.code.python.source import python_words

REAL_CODE = [Path(module.__file__).read_bytes() for module in (argparse, ast, dataclasses, tarfile)]
ODD_LAYOUT = b'''
"""
import in_a_docstring
def not_code():
"""
import first; import second
@decorated(")")
def f(
    a,
):
    import lazy
# import in_a_comment
    text = """
import in_a_string
"""
    import still_lazy
if TYPE_CHECKING:
    import typed
else:
    def g(): pass
    from . import (third,
fourth)
'''


def complexities(source):
    return {unit.name: unit.complexity for unit in measure(dedent(source).encode()).units if unit.kind != "class"}


@pytest.mark.parametrize("content", REAL_CODE, ids=range(len(REAL_CODE)))
def test_cyclomatic_complexity_agrees_with_radon(content):
    ours = {unit.line: unit.complexity for unit in measure(content).units}
    radons = {block.lineno: block.complexity for block in cc_visit(content.decode()) if isinstance(block, Function)}
    assert len(radons) > 20 and radons.items() <= ours.items()


def test_unreachable_code_agrees_with_vulture():
    source = """
        def f(a):
            for item in a:
                if item:
                    continue
                    print(1)
                else:
                    raise item
                print(2)
            if False:
                print(3)
            return a
            print(4)
    """
    vulture = Vulture()
    vulture.scan(dedent(source))
    ours = sorted(item.line for item in measure(dedent(source).encode()).unused if item.kind == "unreachable")
    assert ours == sorted(item.first_lineno for item in vulture.unreachable_code) == [6, 9, 10, 13]


def test_each_nested_definition_has_its_own_score():
    source = """
        def outer(a):
            def closure(b):
                return b if a else a or b
            class Inner:
                def method(self):
                    return [c for c in a if c]
            return closure if a else Inner
    """
    assert complexities(source) == {"outer": 2, "outer.closure": 3, "outer.Inner.method": 3}


def test_except_star_counts_like_except():
    source = "def f():\n    try: pass\n    except{0} A: pass\n    except{0} B: pass\n"
    assert complexities(source.format("*")) == complexities(source.format("")) == {"f": 3}


def test_a_long_elif_chain_is_measured_and_is_not_nesting():
    source = "def f(a):\n    if a: pass\n" + "    elif a: pass\n" * 600
    (unit,) = measure(source.encode()).units
    assert (unit.complexity, unit.nesting) == (602, 1)


CLEAN = '# Remark\ndef café(a="é"):\n    """Text."""\n\n    return a or 1\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("Remark", "coding: latin-1").encode("latin-1"),
        CLEAN.rstrip().encode(),
    ],
    ids=["BOM", "CRLF", "coding", "no last newline"],
)
def test_a_file_as_people_save_it_has_the_same_facts(saved):
    assert measure(saved) == measure(CLEAN.encode())
    assert measure(saved).units[0].length == 2
    assert {"café", "=café"} <= set(python_words(saved).split())


def test_a_fingerprint_ignores_formatting_and_sees_indentation():
    def fingerprint(body):
        return measure(f"def f():\n{body}".encode()).units[0].fingerprint

    assert fingerprint(" if a:\n  b('x')\n c") == fingerprint(' "Doc"\n if (a): b(\n"x",\n)  # why\n c')
    assert fingerprint(" if a:\n  b('x')\n c") != fingerprint(" if a:\n  b('x')\n  c")


@pytest.mark.parametrize("content", [*REAL_CODE, ODD_LAYOUT], ids=range(len(REAL_CODE) + 1))
def test_the_quick_import_scan_agrees_with_the_full_one(content):
    full = [row._replace(line=0) for row in measure(content).imports if row.eager]
    assert full and eager_imports(content) == full


def test_imports_resolve_to_files():
    paths = ["src/p/__init__.py", "src/p/a.py", "src/p/space/json.py", "tools/run.py", "tools/helper.py"]
    modules = Modules(paths)
    source = b"import json, helper, p.a\nfrom .. import a, name\nfrom ..... import far"
    assert [modules.name_of(path) for path in paths] == ["p", "p.a", "p.space.json", "run", "helper"]
    targets = [modules.target_of("src/p/space/json.py", row) for row in measure(source).imports]
    assert targets == [None, None, "src/p/a.py", "src/p/a.py", "src/p/__init__.py", None]
    assert modules.find("helper", "tools/run.py") == "tools/helper.py"


def test_paths_are_classified_by_name():
    paths = ["p/tests/a.py", "a_test.py", "docs/conf.py", "README.md", "uv.lock", "p/testing.py", "latest/a.py"]
    assert list(map(kind_by_name, paths)) == ["test", "test", "docs", "docs", "generated", "production", "production"]


def test_a_finalizer_that_parses_does_not_disturb_a_parse():
    class Garbage:
        def __del__(self):
            ast.parse("x")  # as printing a traceback does

    threshold = gc.get_threshold()
    gc.collect(0)
    gc.set_threshold(1000)  # so that the next collection is due while the tree is being built
    try:
        garbage = Garbage()
        garbage.cycle = garbage
        del garbage
        assert len(measure(b"def f(a):\n    return a + 1\n" * 500).definitions) == 501  # with the module
    finally:
        gc.set_threshold(*threshold)
