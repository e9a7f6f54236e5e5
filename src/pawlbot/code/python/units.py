"""From an outline's scopes to measured units."""

import ast
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import accumulate, takewhile

from radon.visitors import CodeVisitor, ComplexityVisitor

from pawlbot.code.facts import MODULE, Parameter, Unit, UnitKind
from pawlbot.code.python.names.signature import parameters_of
from pawlbot.code.python.outline import Outline, Scope, dotted_name

_ROLES = ("setter", "deleter", "overload")
# Triton, Numba, CuTe, Warp, Taichi, TileLang, Helion and CuPy take only tensors and scalars. So do PyTorch's operators.
_KERNEL = re.compile(
    r"(?!jax\.)(.*[._])?(n?jit|(raw)?kernel|autotune|heuristics|(gu)?vectorize|cfunc|prim_func|dsl_user_op"
    r"|(custom|triton|fake)_op|register_fake)|(wp|warp|ti|taichi)\.func"
)
_PALLAS_CALLS = frozenset(("pallas_call", "program_id"))
_MOST_OTHER_REFS = 3
_AUTOGRAD = ("forward", "backward", "setup_context", "jvp", "vmap")


class _Shallow(CodeVisitor):  # type: ignore[misc]
    def generic_visit(self, node: ast.AST) -> None:
        """The outline has found every branch already."""


class _BranchScorer(ComplexityVisitor, _Shallow):  # type: ignore[misc]
    """Radon's score for each branch, without radon's own walk, which misses classes in functions."""

    @staticmethod
    def get_name(node: ast.AST) -> str:
        return type(node).__name__.replace("TryStar", "Try")


def measure_units(outline: Outline, lines: list[str]) -> Iterator[Unit]:
    code_lines = _count_code_lines(outline, lines)
    namesakes: Counter[str] = Counter()
    labels: dict[Scope | None, str] = {}
    for scope in outline.scopes:
        node = scope.node
        decorators = getattr(node, "decorator_list", [])
        decorator_names = [dotted_name(decorator) for decorator in decorators]
        line, last_line = (node.lineno, node.end_lineno) if scope.parent else (1, len(lines))
        labels[scope] = _label(scope, labels.get(scope.parent, MODULE), decorator_names, namesakes)
        shape = array("I", outline.shape[scope.shape_start : scope.shape_stop])
        parameters = list(parameters_of(node.args)) if scope.is_function else []
        yield Unit(
            name=scope.name,
            label=labels[scope],
            kind=_kind(scope),
            first_line=decorators[0].lineno if decorators else line,
            line=line,
            last_line=last_line,
            local=scope.is_local,
            decorators=decorator_names,
            bases=[dotted_name(base) for base in getattr(node, "bases", [])],
            parameters=parameters,
            complexity=_complexity(scope),
            length=code_lines[last_line] - code_lines[line - 1] if scope.parent else len(lines),
            nesting=scope.nesting,
            fingerprint=blake2b(shape, digest_size=8).hexdigest(),
            start=scope.start,
            stop=scope.stop,
            calls=sorted(scope.calls - {""}),
            arguments=_arguments(scope, parameters, decorator_names),
            kernel_decorator=next(filter(_compiles, reversed(decorator_names)), ""),
            fallbacks=sum(map(_is_fallback, scope.branches)),
            prose=0 if scope.parent else _count_prose(outline, lines),
        )


def _arguments(scope: Scope, parameters: list[Parameter], decorators: list[str]) -> int | None:
    """Those that a caller may pass by position."""
    names = [parameter.name for parameter in parameters if parameter.kind.startswith("positional")]
    is_method, is_static = _kind(scope) == "method", "staticmethod" in decorators
    is_autograd = is_method and scope.node.name in _AUTOGRAD and (is_static or "ctx" in names[:2])
    if is_autograd or _is_pallas(scope, names) or scope.launches or any(map(_KERNEL.fullmatch, decorators)):
        return None
    return len(names[1:] if is_method and not is_static else names)


def _is_pallas(scope: Scope, names: list[str]) -> bool:
    """A Pallas kernel has no decorator. It is known by its calls, or by taking mostly `*_ref` buffers."""
    buffers = sum(name.endswith("_ref") for name in names)
    return buffers > max(_MOST_OTHER_REFS, len(names) // 2) or not _PALLAS_CALLS.isdisjoint(scope.calls)


def _compiles(decorator: str) -> bool:
    return bool(_KERNEL.fullmatch(decorator)) and not decorator.endswith(("_op", "register_fake"))


def _is_fallback(branch: ast.AST) -> bool:
    match branch:
        case ast.BoolOp(
            op=ast.Or(), values=[*_, ast.Constant() | ast.List(elts=[]) | ast.Tuple(elts=[]) | ast.Dict(keys=[])]
        ):
            return True
    return False


def _count_prose(outline: Outline, lines: list[str]) -> int:
    """The lines of docstrings and of the comments that open the file, with the blank lines after them."""
    prose = set(range(sum(1 for _ in takewhile(lambda line: line.lstrip()[:1] in ("", "#"), lines))))
    for docstring in outline.docstrings:
        stop = docstring.end_lineno or 0
        while stop < len(lines) and not lines[stop].strip():
            stop += 1
        prose.update(range(docstring.lineno - 1, stop))
    return len(prose)


def _count_code_lines(outline: Outline, lines: list[str]) -> list[int]:
    """For each line number, how many lines up to it are neither blank, comment nor docstring."""
    is_code = [line.lstrip()[:1] not in ("", "#") for line in lines]
    for docstring in outline.docstrings:
        shares_its_line = bool(lines[docstring.lineno - 1][: docstring.col_offset].strip())
        for index in range(docstring.lineno - 1 + shares_its_line, docstring.end_lineno or 0):
            is_code[index] = False
    return list(accumulate(is_code, initial=0))


def _label(scope: Scope, parent_label: str, decorators: list[str], namesakes: Counter[str]) -> str:
    label = scope.name if parent_label == MODULE else f"{parent_label}.{scope.node.name}"
    label += "".join(f"@{role}" for name in decorators if (role := name.rpartition(".")[2]) in _ROLES)
    namesakes[label] += 1
    return label if namesakes[label] == 1 else f"{label}#{namesakes[label]}"


def _kind(scope: Scope) -> UnitKind:
    if scope.parent is None:
        return "module"
    if scope.is_class:
        return "class"
    return "method" if scope.parent.is_class else "function"


def _complexity(scope: Scope) -> int:
    if not scope.branches:
        return 1
    scorer = _BranchScorer()
    for branch in scope.branches:
        scorer.visit(branch)
    return int(scorer.complexity)
