"""Python that calls an operator or a binding by a name that native code no longer registers."""

import random

import pytest

from pawlbot.code.cpp.registrations import read_registrations
from tests.support.review import found, land_on_main, review

SETUP = """
setup(ext_modules=[
    CUDAExtension(name="lib._C", sources=["csrc/ops.cpp", "csrc/kernel.cu"]),
    CUDAExtension("other_cuda", ["csrc/other.cpp"]),
])
"""
OPERATOR = 'TORCH_LIBRARY(lib, m) {\n  m.def("fused_add(Tensor a) -> Tensor");\n  m.impl("fused_add", &run);\n}\n'
PYBIND = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {\n  m.def("fused_add", &run, "Adds");\n}\n'
CALLS_OPERATOR = "import torch\ndef add(a):\n    return torch.ops.lib.fused_add(a)\n"
CALLS_BINDING = "from lib import _C\ndef add(a):\n    return _C.fused_add(a)\n"
BLOCKS, NOTE = [("stale-binding", "fused_add", True)], [("stale-binding", "fused_add", False)]


def renamed(repo, native, python, *, base=None, head=None):
    files = {"setup.py": SETUP, "lib/__init__.py": "", "csrc/ops.cpp": native, "lib/api.py": python}
    repo.change(files | (base or {}), {"csrc/ops.cpp": native.replace("fused_add", "fused_sum")} | (head or {}))
    return review(repo)


def test_the_finding_names_the_call_the_registration_and_the_new_name(repo):
    (finding,) = renamed(repo, OPERATOR, CALLS_OPERATOR)["findings"]
    assert (finding["path"], finding["line"], finding["blocking"]) == ("lib/api.py", 3, True)
    assert "`csrc/ops.cpp` no longer registers" in finding["problem"]
    assert "`fused_sum`" in finding["action"]


@pytest.mark.parametrize(
    ("native", "python"),
    [
        (OPERATOR, "import torch as t\nops = t.ops.lib\nadd = ops.fused_add.default\n"),
        (OPERATOR, "from torch import ops\nadd = getattr(ops.lib, 'fused_add')\n"),
        (OPERATOR, "from torch.library import register_fake\n@register_fake('lib::fused_add')\ndef _(a): ...\n"),
        ('TORCH_LIBRARY(lib, m) { m.def(torch::schema("fused_add(int a) -> int")); }', CALLS_OPERATOR),
        (OPERATOR.replace("TORCH_LIBRARY(", "STABLE_TORCH_LIBRARY_FRAGMENT(\n"), CALLS_OPERATOR),
        (
            'void add(torch::Library& m) { m.def(TORCH_SELECTIVE_SCHEMA(\n"lib::fused_add(" "int a)")); }',
            CALLS_OPERATOR,
        ),
        (
            'TORCH_LIBRARY_EXPAND(CONCAT(TORCH_EXTENSION_NAME, _moe), ops) { ops.def("fused_add", &run); }',
            "import torch\ntorch.ops._C_moe.fused_add(1)\n",
        ),
        ("\ufeff" + PYBIND.replace("\n", "\r\n"), CALLS_BINDING),
        (PYBIND, "from ._C import fused_add\n"),
        (PYBIND, "import lib._C\nlib._C.fused_add(1)\n"),
        (PYBIND, "try:\n    from . import _C as ext\nexcept ImportError:\n    ext = None\next.fused_add(1)\n"),
        (
            PYBIND,
            "import importlib\ndef load():\n    global ext\n    ext = importlib.import_module('lib._C')\n"
            "def add():\n    ext.fused_add(1)\n",
        ),
        (
            PYBIND,
            "from torch.utils.cpp_extension import load\ndef built():\n    return load(name='_C', sources=[])\n"
            "class Adder:\n    def __init__(self):\n        self.ext = built()\n"
            "    def add(self):\n        self.ext.fused_add()\n",
        ),
        ('NB_MODULE(fast, m) { m.def("fused_add", &run); }', "import fast as f\nf.fused_add(1)\n"),
        (
            'NB_MODULE(_C, m) { nb::class_<Plan>(m, "Plan").def(nb::init<>())\n  .def("fused_add", &Plan::run); }',
            "from lib._C import Plan\nplan = Plan()\nplan.fused_add()\n",
        ),
        ('void bind(py::module_& m) { py::class_<A, B<C>>(m, "fused_add"); }', CALLS_BINDING),
    ],
)
def test_a_certain_use_of_the_old_name_blocks(repo, native, python):
    assert found(renamed(repo, native, python)) == BLOCKS


@pytest.mark.parametrize("front", ["from ._C import *\n", "from . import _C\nfused_add = _C.fused_add\n"])
def test_a_use_is_followed_through_the_package(repo, front):
    result = renamed(repo, PYBIND, "import lib\nlib.fused_add(1)\n", base={"lib/__init__.py": front})
    assert "lib/api.py" in [finding["path"] for finding in result["findings"] if finding["blocking"]]


def test_every_line_that_uses_the_old_name_is_named(repo):
    [finding] = renamed(repo, PYBIND, "from lib import _C\n_C.fused_add(1)\n_C.fused_add(2)\n")["findings"]
    assert (finding["line"], finding["action"].endswith("See also line 3.")) == (2, True)


def test_a_namesake_in_another_module_neither_hides_the_fault_nor_is_blamed(repo):
    others = {"csrc/other.cpp": PYBIND, "lib/other.py": "import other_cuda\nother_cuda.fused_add(1)\n"}
    result = renamed(repo, PYBIND, CALLS_BINDING, base=others)
    assert [finding["path"] for finding in result["findings"]] == ["lib/api.py"]


@pytest.mark.parametrize("left", ['// m.def("fused_add", &run);', '#if 0\nm.def("fused_add", &run);\n#endif', ""])
def test_a_registration_that_is_commented_out_or_deleted_is_gone(repo, left):
    assert found(renamed(repo, PYBIND, CALLS_BINDING, head={"csrc/ops.cpp": left})) == BLOCKS


@pytest.mark.parametrize(
    ("native", "python", "head"),
    [
        (OPERATOR, CALLS_OPERATOR, {"lib/api.py": CALLS_OPERATOR.replace("fused_add", "fused_sum")}),
        (OPERATOR, CALLS_OPERATOR, {"csrc/moved.cu": OPERATOR}),
        (OPERATOR, CALLS_OPERATOR, {"csrc/ops.cu.jinja": OPERATOR}),
        (OPERATOR, CALLS_OPERATOR, {"lib/op.py": "import torch\nadd = torch.library.custom_op('lib::fused_add')\n"}),
        (OPERATOR, CALLS_OPERATOR.replace("ops.lib", "ops.aten"), {}),
        (OPERATOR, "import torch\nif hasattr(torch.ops.lib, 'fused_add'):\n    torch.ops.lib.fused_add()\n", {}),
        (OPERATOR, "import torch\ntry:\n    torch.ops.lib.fused_add()\nexcept AttributeError:\n    pass\n", {}),
        (OPERATOR, "def fused_add():\n    '''Was torch.ops.lib.fused_add.'''\nfused_add()\n", {}),
        (PYBIND, "import torch\ntorch._C.fused_add(1)\n", {}),
        (PYBIND, "import torch\ndef run(file):\n    torch.load(file).fused_add(torch.jit.load(file).fused_add)\n", {}),
        (PYBIND, "import other_cuda\nother_cuda.fused_add(1)\n", {}),
        (PYBIND, "from lib import _C\ndef add(layer):\n    return layer.fused_add(_C.make().fused_add)\n", {}),
        (PYBIND, CALLS_BINDING, {"lib/_C.py": "def fused_add(a):\n    return a\n"}),
    ],
)
def test_a_name_that_still_works_or_is_anothers_is_no_finding(repo, native, python, head):
    assert found(renamed(repo, native, python, head=head)) == []


@pytest.mark.parametrize(
    ("native", "python", "head"),
    [
        (PYBIND, CALLS_BINDING, {"csrc/ops.cpp": "PYBIND11_MODULE(_C, m) {\n  BIND(fused, add);\n}\n"}),
        (PYBIND, CALLS_BINDING, {"csrc/bind.h": "void bind(M m) { for (auto& op : table) m.def(op.name, op.f); }"}),
        (PYBIND, CALLS_BINDING, {"CMakeLists.txt": "FetchContent_Declare(kernels GIT_TAG v2)\n"}),
        (PYBIND, CALLS_BINDING, {"lib/__init__.py": "from . import _C\n_C.fused_add = _C.fused_sum\n"}),
        (PYBIND, "import os\nif os.name:\n    import amd as _C\nelse:\n    from . import _C\n_C.fused_add()\n", {}),
        ("TVM_FFI_DLL_EXPORT_TYPED_FUNC(fused_add, run);", "def add(jit):\n    jit.load_module().fused_add()\n", {}),
        ('TORCH_LIBRARY_IMPL(lib, CUDA, m) { m.impl("lib::fused_add", &run); }', CALLS_OPERATOR, {}),
    ],
)
def test_a_doubtful_use_is_a_note(repo, native, python, head):
    assert found(renamed(repo, native, python, head=head)) == NOTE


def test_a_name_that_only_the_build_for_another_device_keeps_is_a_note(repo):
    assert found(renamed(repo, OPERATOR, CALLS_OPERATOR, base={"csrc/rocm/ops.cpp": OPERATOR})) == NOTE


def test_macros_outside_the_registrations_raise_no_doubt(repo):
    run = 'void run(Tensor x) {\n  SAME_SHAPE(x);\n  DISPATCH_HALF(x.type(), "fused_add", [&] {});\n}\n'
    head = {"csrc/ops.cpp": run + PYBIND.replace("fused_add", "fused_sum")}
    assert found(renamed(repo, PYBIND, CALLS_BINDING, head=head)) == BLOCKS


@pytest.mark.parametrize("renamed_by", ["change", "main"])
def test_one_side_renames_what_the_other_begins_to_call(repo, renamed_by):
    edits = [{"csrc/ops.cpp": OPERATOR.replace("fused_add", "fused_sum")}, {"api.py": CALLS_OPERATOR}]
    ours, theirs = edits if renamed_by == "change" else edits[::-1]
    repo.change({"csrc/ops.cpp": OPERATOR}, ours)
    land_on_main(repo, theirs)
    (finding,) = review(repo)["findings"]
    assert finding["blocking"]
    assert finding["problem"].startswith("Once merged")


def test_a_fault_that_the_base_branch_made_alone_is_not_the_changes(repo):
    repo.change({"csrc/ops.cpp": OPERATOR, "api.py": CALLS_OPERATOR}, {"api.py": CALLS_OPERATOR + "SIZE = 1\n"})
    land_on_main(repo, {"csrc/ops.cpp": ""})
    assert found(review(repo)) == []


def test_layout_and_comments_never_change_what_is_registered():
    pieces = ["TORCH_LIBRARY(", "lib", ",", "m", ")", "{", "m", ".", "def", "(", '"a(str b=\\"//\\") "', '"-> ()"', ")"]
    pieces += [";", "c", "=", "'\"'", ";", "m", ".", "impl", "(", '"a"', ",", "&f", ")", ";", "}"]
    gaps = ["", " ", "\n", "\r\n", "\t", '/* m.def("x", f); " */', '// m.def("y", f); it\'s\n']
    chance = random.Random(20)
    for _ in range(300):
        text = "".join(piece + chance.choice(gaps) for piece in pieces)
        rows = [row[:3] for row in read_registrations(text.encode())]
        assert rows == [("operator", "lib", "a"), ("implementation", "lib", "a")], text


def test_a_project_whose_example_requires_it_is_not_another_project(repo):
    base = {"pyproject.toml": '[project]\nname = "lib"\n', "examples/requirements.txt": "lib>=1\n"}
    assert found(renamed(repo, OPERATOR, CALLS_OPERATOR, base=base)) == BLOCKS
