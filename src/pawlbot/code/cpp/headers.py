"""What a brace opens, from the text before it. tree-sitter parses each header alone, so an error spoils no other."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import ascii_letters, digits
from typing import Literal, NamedTuple

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from pawlbot.code.facts import Parameter

_PARSER = Parser(Language(tree_sitter_cuda.language()))
_LONGEST_HEADER = 20_000  # bytes. The parser takes long to give up on a longer one
_MOST_GUESSES = 6
_MOST_NAMING_ARGUMENTS = 3

_PARENS = rb"\((?:[^()]++|\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\))*+\)"
_ANGLES = rb"<(?:[^<>;]++|<(?:[^<>;]++|<[^<>;]*+>)*+>)*+>"
_ATTRIBUTE = re.compile(
    rb"\[\[.*?\]\]|\b(?:(?:__[a-z_]+__|__declspec|alignas|_Pragma|__pragma)\b(?:\s*%b)?|friend\b|typedef\b)" % _PARENS,
    re.DOTALL,
)
_SIGNS_OF_ATTRIBUTES = (b"[[", b"__", b"alignas", b"_Pragma", b"friend", b"typedef")
_MACRO = rb"\b_*[A-Z][A-Z\d]*_[A-Z\d_]*\b(?:\s*%b)?" % _PARENS
_LEADING_MACRO = re.compile(rb"%b(?=\s+(?!const\s*$|final\b)[A-Za-z_~])|(%b)" % (_MACRO, _PARENS))
_ANY_MACRO = re.compile(rb"%b(?=\s+[A-Za-z_~])|(?<=[)t])\s+%b\s*$" % (_MACRO, _MACRO))
_DECLARATOR = re.compile(
    rb"(?<![\w:])(?!(?:decltype|sizeof|alignof|noexcept|requires|if|for|while|switch|catch|void)\b)"
    rb"((?:\w++(?:%b)?::\s*)*+(?:operator\s*(?:\(\)|[^\w\s(]+)|~?\w++(?:%b)?)\s*%b)|%b|%b"
    % (_ANGLES, _ANGLES, _PARENS, _PARENS, _ANGLES)
)
_SCOPE = re.compile(
    rb"\b(?:namespace\b[\w\s:]*$|extern\s*\"\d+\"\s*$"
    rb"|(?:struct|class|union)\s+\w+(?=\s*(?:<.*>\s*)?(?:final\s*)?(?::(?!:)[^;]*)?$)(?!\s*[,>=]))",
    re.DOTALL,
)
_DEFINING_MACRO = re.compile(rb"(?m)^[ \t]*+([A-Z][A-Z\d]*_[A-Z\d_]+|TEST|SCENARIO)\s*(%b)\s*\Z" % _PARENS)
_SUFFIX = re.compile(rb"\s*+(?:$|:|->|&|(?:const|volatile|noexcept|override|final|requires|throw|try|[A-Z_]+)\b)")
# The grammar knows neither of these two.
_BRACED_DEFAULT = re.compile(rb"=\s*\{[^{}]*\}")
_SPECIALISED_OPERATOR = re.compile(rb"(operator\s*(?:\(\)|\[\]|[-+*/=!]+))\s*%b" % _ANGLES)
_MAY_DEFINE = re.compile(rb"[(\]]|\b(?:struct|class|union|namespace|extern)\b")
_DATA = re.compile(rb"(?:typedef\s+)?(?:enum|using)\b")
_TEMPLATE = re.compile(rb"template\s*%b" % _ANGLES)
# Tuning tables are thousands of these, whose long arguments would take the parser most of its time.
_PLAIN_CLASS = re.compile(
    rb"\s*+(?:struct|class)\s++(\w++(?:%b)?)\s*+(?::\s*+(?:public\s++)?(\w++(?:::\w++)*+)(?:%b)?\s*+)?"
    % (_ANGLES, _ANGLES)
)
_WORD_LETTERS = f"{ascii_letters}{digits}_"
_NEEDLESS_SPACE = re.compile(r" (?:(?!\w)|(?<!\w ))")
_NAMES = ("identifier", "field_identifier", "type_identifier", "operator_name", "destructor_name", "operator_cast")
_QUALIFIED = ("qualified_identifier", "template_function", "template_method")


class Header(NamedTuple):
    kind: Literal["namespace", "class", "function", "macro", "data"]  # a macro defines a function, as `TEST` does
    parts: Sequence[str] = ()  # of the name, each with its template arguments
    offset: int = 0  # of the name
    parameters: Sequence[Parameter] = ()
    types: Sequence[str] = ()  # of the parameters, or a class's bases


@lru_cache(maxsize=2**10)  # most headers are the same in two versions of a file
def read_header(bare: bytes, code: bytes) -> Header | None:
    """None if it can't be parsed."""
    if not _MAY_DEFINE.search(bare) or _DATA.match(bare) or bare.rstrip().endswith(b"="):
        return Header("data")
    if len(bare) > _LONGEST_HEADER:
        return None
    text = _ATTRIBUTE.sub(_blank, bare) if any(sign in bare for sign in _SIGNS_OF_ATTRIBUTES) else bare
    text = _BRACED_DEFAULT.sub(lambda found: b"=" + b"0" * (len(found[0]) - 1), text)
    if b"operator" in text:
        text = _SPECIALISED_OPERATOR.sub(lambda found: found[1].ljust(len(found[0])), text)
    header = next(filter(None, _readings(text, code)), None)
    return _as_macro(text, code, header) or header


def _readings(text: bytes, code: bytes) -> Iterator[Header | None]:
    """Macros are never expanded, so the header is tried with ever more of it blanked."""
    template = _TEMPLATE.match(text)  # it names nothing, and takes the parser longest
    rest = text[template.end() if template else 0 :]
    if plain := _PLAIN_CLASS.fullmatch(text, len(text) - len(rest)):
        name, base = _spelled(code[plain.start(1) : plain.end(1)]), (plain[2] or b"").decode().replace("::", ".")
        yield Header("class", [_plain(name)], plain.start(1), (), [base] if base else [])
    yield _parse(_LEADING_MACRO.sub(lambda found: found[1] or _blank(found), rest).rjust(len(text)), code)
    yield _parse(_ANY_MACRO.sub(_blank, text), code)
    if scope := _SCOPE.search(text):
        yield _parse(scope[0].rjust(scope.end()), code)
    declarators = [found for found in _DECLARATOR.finditer(text) if found[1] and _SUFFIX.match(text, found.end())]
    for found in sorted(declarators, key=lambda found: found[1].partition(b"(")[0].isupper())[:_MOST_GUESSES]:
        yield _parse(found[1].rjust(found.end()), code, strict=False)


def _parse(text: bytes, code: bytes, *, strict: bool = True) -> Header | None:
    root = _PARSER.parse(text + b"{;};").root_node
    return None if strict and root.has_error else _outermost(root, code)


def _blank(found: re.Match[bytes]) -> bytes:
    return b" " * len(found[0])


def _as_macro(text: bytes, code: bytes, parsed: Header | None) -> Header | None:
    if parsed and (parsed.kind == "class" or any(parameter.name for parameter in parsed.parameters)):
        return None
    found = _DEFINING_MACRO.search(text)
    if not found or (parsed and parsed.offset != found.start(1)):
        return None
    arguments = _spelled(code[found.start(2) + 1 : found.end(2) - 1]).partition("(")[0].strip(",").split(",")
    names = ",".join(re.sub(r"\W+", "_", argument).strip("_") for argument in arguments[:_MOST_NAMING_ARGUMENTS])
    return Header("macro", [f"{found[1].decode()}({names})"], found.start(1))


def _outermost(root: Node, code: bytes) -> Header | None:
    node = _last_definition(root)
    match node.type:
        case "namespace_definition" | "linkage_specification":
            return Header("namespace", _parts(node.child_by_field_name("name"), code))
        case "struct_specifier" | "class_specifier" | "union_specifier":
            return _class(node, code)
        case "function_definition":
            return _function(node, code)
        case "declaration":
            return _named_lambda(node, code)
    return None


def _last_definition(root: Node) -> Node:
    """The one that owns the braces, inside any `template` or `extern "C"`. The `;` after a function is a statement."""
    node = next((one for one in reversed(root.named_children) if one.end_byte - one.start_byte > 1), root)
    while node.type == "template_declaration" or _is_linkage_of_one(node):
        node = node.named_children[-1]
    return node


def _class(specifier: Node, code: bytes) -> Header:
    name = specifier.child_by_field_name("name")
    clauses = (child for child in specifier.children if child.type == "base_class_clause")
    bases = [base for clause in clauses for base in clause.named_children if base.type != "access_specifier"]
    return Header("class", _parts(name, code), (name or specifier).start_byte, (), _dotted(bases, code))


def _is_linkage_of_one(node: Node) -> bool:
    return node.type == "linkage_specification" and node.named_children[-1].type != "declaration_list"


def _function(definition: Node, code: bytes) -> Header | None:
    *around, name = _declarators(definition)
    lists = [found for node in around if (found := node.child_by_field_name("parameters"))]
    if name.type not in _NAMES + _QUALIFIED or not (lists or b"operator" in code[name.start_byte : name.end_byte]):
        return None
    return _with_parameters(name, lists[-1] if lists else None, code)


def _named_lambda(declaration: Node, code: bytes) -> Header | None:
    first = declaration.child_by_field_name("declarator")
    value = first and first.child_by_field_name("value")
    if not value or value.type != "lambda_expression":
        return None
    signature = value.child_by_field_name("declarator")
    *_, name = _declarators(declaration)
    return _with_parameters(name, signature and signature.child_by_field_name("parameters"), code)


def _declarators(node: Node) -> Iterator[Node]:
    """The node, then each declarator inside it, down to the name."""
    inner: Node | None = node
    while inner:
        yield inner
        if inner.type in ("reference_declarator", "parenthesized_declarator", "variadic_declarator"):
            inner = inner.named_children[-1] if inner.named_child_count else None
        else:
            inner = None if inner.type in _NAMES else inner.child_by_field_name("declarator")


def _with_parameters(name: Node, listed: Node | None, code: bytes) -> Header:
    read = [_parameter(node, code) for node in (listed.named_children if listed else ()) if not node.is_error]
    parameters = [parameter for parameter, of_type in read if of_type != "void"]
    types = [of_type for _, of_type in read if of_type != "void"]
    return Header("function", _parts(name, code), name.start_byte, parameters, types)


def _parameter(node: Node, code: bytes) -> tuple[Parameter, str]:
    """With its type."""
    *_, last = _declarators(node)
    default = node.child_by_field_name("default_value")
    name = last if last.type == "identifier" else None
    after_type = name or default
    parameter = Parameter(
        _text(name, code) if name else "",
        "*" if node.type == "variadic_parameter_declaration" else "positional-only",
        _text(default, code) if default else None,
    )
    end = after_type.start_byte if after_type else node.end_byte
    return parameter, _spelled(code[node.start_byte : end]).rstrip("=")


def _parts(name: Node | None, code: bytes) -> list[str]:
    """`["A<int>", "run"]` for `A<std::int>::run`. A part holds no `.` or `::`, which separate names in the baseline."""
    parts = []
    while name and name.type in ("qualified_identifier", "nested_namespace_specifier"):
        *scopes, name = name.named_children
        parts += scopes
    if name and name.type == "operator_cast":
        cast = _text(name, code).partition("(")[0]
        return [_plain(part) for part in (*(_text(part, code) for part in parts), cast)]
    return [_plain(_text(part, code)) for part in (*parts, name) if part]


def _plain(part: str) -> str:
    if part.isidentifier():
        return part
    *scoped, last = part.split("::")
    unscoped = "".join([*(piece.rstrip(_WORD_LETTERS) for piece in scoped), last])
    return unscoped.replace(".", "").replace("#", "").replace("@", "")


def _dotted(names: list[Node], code: bytes) -> list[str]:
    return [".".join(map(without_arguments, _parts(name, code))) for name in names]


def without_arguments(part: str) -> str:
    return part if "<" not in part or re.match(r"operator\b", part) else part.partition("<")[0]


def _text(node: Node, code: bytes) -> str:
    return _spelled(code[node.start_byte : node.end_byte])


@lru_cache(maxsize=2**12)
def _spelled(source: bytes) -> str:
    """With a space only between two words."""
    return _NEEDLESS_SPACE.sub("", " ".join(source.decode(errors="replace").split()))
