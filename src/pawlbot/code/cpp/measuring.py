"""From the bytes of a C, C++, CUDA or HIP file to its facts. Nothing is compiled, and no macro is expanded."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import accumulate, takewhile
from typing import NamedTuple

from pawlbot.code.cpp.blocks import Blocks, Declaration
from pawlbot.code.cpp.headers import Header, read_header, without_arguments
from pawlbot.code.cpp.kernels import KERNEL, feeds_a_kernel, platform_of, qualifiers_in
from pawlbot.code.cpp.masking import UNREADABLE, is_balanced, mask
from pawlbot.code.cpp.statements import Statements
from pawlbot.code.facts import MODULE, Facts, Unit, UnitKind, Unread
from pawlbot.code.text import LFS_POINTER, decode_text

_DEEPEST_SCOPE = 100
_BRANCH_WORDS = ("if", "for", "while", "case", "catch", "and", "or")
_NO_CALLS = frozenset((*_BRANCH_WORDS, "switch", "return", "constexpr", "sizeof", "decltype"))
_REFERENCE = re.compile(rb"&&(?:(?<=auto&&)|(?<=auto &&)|\s*+(?:[,)>]|\.\.\.|\w++\s*+=(?!=)))")
_CONDITIONAL = re.compile(rb"#[ \t]*(?:if|elif)")
# For reversed text, where a search can skip from bracket to bracket.
_CALL_BACKWARDS = re.compile(rb"(?:\(|<<<)\s*+(?:>[^;(){}]{0,300}<\s*+)?(\w++)")
_MISSING_VALUE = re.compile(rb"=(?<!operator=)\s*+;")
_BINDINGS = re.compile(r"\w*(?:_MODULE|_LIBRARY)")
_LOCAL_CLASS = re.compile(rb"(?:struct|class)\s++\w++\s*+(?:final\s*+)?(?::[^;{}()]{1,300}+)?\{")
_NAME = re.compile(r"(?<!\w)\w++(?=\s*+[(<])|operator")


def measure(content: bytes) -> Facts:
    if content.startswith(LFS_POINTER):
        return Facts("link")
    return Facts("binary") if b"\0" in content else _NativeReader(decode_text(content).encode()).facts()


class _Scope(NamedTuple):
    parts: Sequence[str]
    is_class: bool = False
    unit: int | None = None  # the index of its own, if it has one
    opener: int = 0


class _NativeReader:
    def __init__(self, text: bytes, *, is_local: bool = False) -> None:
        self._text = text
        self._is_local = is_local  # the text is a class from inside a function
        self._code, self._bare = masked = mask(text)
        lines = self._code.removesuffix(b"\n").split(b"\n")
        self._line_ends = list(accumulate((len(line) + 1 for line in lines), initial=-1))
        self._code_lines = list(accumulate(map(bool, map(bytes.strip, lines)), initial=0))
        self._blocks = Blocks(self._bare)
        self._statements = Statements(masked)
        self._scopes = [_Scope(())]
        self._namesakes: Counter[str] = Counter()
        self._unread: list[Unread] = []
        prose = sum(1 for _ in takewhile(lambda line: not line.strip(), lines))
        module = Unit(MODULE, MODULE, "module", 1, 1, len(lines), False, (), (), (), 1, len(lines), 0, "", 0, 0, ())
        self._units = [module._replace(prose=prose, fingerprint=self._fingerprint(0, len(text)))]

    def facts(self) -> Facts:
        for declaration in self._blocks:
            if declaration.delimiter == b"{":
                self._open(declaration)
            else:
                self._loose(declaration.start, declaration.end)
            if declaration.delimiter == b"}" and len(self._scopes) > 1:
                self._close(declaration.end)
            if len(self._scopes) > _DEEPEST_SCOPE:
                return Facts("too-deep")
        while len(self._scopes) > 1:
            self._close(len(self._text) - 1)
        if not self._blocks.are_paired:
            self._unread.append(Unread("", 0, self._names_in(0, len(self._text))))
        statements = self._statements
        return Facts(
            definitions=[self._units[0]._replace(stop=len(statements)), *self._units[1:]],
            names=sorted({unit.short_name for unit in self._units[1:]}),
            statements=statements.hashes,
            patterns=statements.patterns,
            statement_lines=statements.lines,
            identifiers=statements.identifiers,
            unread=tuple(self._unread),
            platform=platform_of(self._code),
        )

    def _open(self, declaration: Declaration) -> None:
        start, opener, _ = declaration
        header = read_header(self._bare[start:opener], self._code[start:opener])
        if header and header.kind in ("namespace", "class"):
            self._enter(header, declaration)
            return
        closer = self._blocks.closer(declaration)
        self._blocks.position = closer + 1
        body = self._bare[opener : closer + 1]
        if (header and header.kind == "data") or (not header and b";" not in body):
            self._loose(start, closer + 1)
        elif header and _is_readable(body):
            self._function(header, declaration, closer)
        else:
            name = _name([*self._scopes[-1].parts, *header.parts]) if header else ""
            line = self._line(start + (header.offset if header else 0))
            self._unread.append(Unread(name, line, self._names_in(start, opener if header else closer)))

    def _enter(self, header: Header, declaration: Declaration) -> None:
        is_class, index = header.kind == "class", None
        if is_class and header.parts:
            index = len(self._units)
            self._units.append(self._unit("class", header, declaration)._replace(bases=header.types))
        self._scopes.append(_Scope([*self._scopes[-1].parts, *header.parts], is_class, index, declaration.end))

    def _close(self, closer: int) -> None:
        scope = self._scopes.pop()
        if scope.unit is not None:
            self._units[scope.unit] = self._ended(self._units[scope.unit], scope.opener, closer)

    def _function(self, header: Header, declaration: Declaration, closer: int) -> None:
        start, opener, _ = declaration
        is_method = self._scopes[-1].is_class or len(header.parts) > 1
        unit = self._unit("method" if is_method else "function", header, declaration)
        nesting = self._statements.read(opener + 1, closer)
        body = self._bare[opener:closer]
        calls = set(b" ".join(_CALL_BACKWARDS.findall(body[::-1]))[::-1].decode().split()) - _NO_CALLS
        qualifiers = qualifiers_in(self._code[start : start + header.offset])
        is_kernel = KERNEL in qualifiers
        conditionals = len(_CONDITIONAL.findall(self._code, opener, closer))
        inner = list(self._local_units(unit, opener, closer))
        self._units.append(
            self._ended(unit, opener, closer)._replace(
                decorators=[header.parts[0].partition("(")[0]] if header.kind == "macro" else qualifiers,
                parameters=header.parameters,
                complexity=1
                + self._branches(unit.start, body)
                + conditionals
                - sum(one.complexity - 1 for one in inner),
                nesting=nesting,
                calls=sorted(calls),
                arguments=None if is_kernel or feeds_a_kernel(body, calls, header.types) else len(header.parameters),
                kernel_decorator=KERNEL if is_kernel else "",
                is_listing=header.kind == "macro" and bool(_BINDINGS.match(header.parts[0])),
                on_device=bool(qualifiers),
                signature=f"{unit.label.partition('#')[0]}({','.join(header.types)})",
            )
        )
        self._units += inner

    def _local_units(self, owner: Unit, start: int, stop: int) -> Iterator[Unit]:
        """The classes with methods that a function defines, each followed by those methods."""
        while not self._is_local and (found := _LOCAL_CLASS.search(self._bare, start, stop)):
            start = self._blocks.closer(Declaration(found.start(), found.end() - 1, b"{")) + 1
            facts = _NativeReader(self._code[found.start() : start], is_local=True).facts()
            if start <= stop and not facts.unread and any(unit.kind == "method" for unit in facts.units):
                yield from (self._inside(owner, unit, self._line(found.start()) - 1) for unit in facts.units)

    def _inside(self, owner: Unit, unit: Unit, lines_before: int) -> Unit:
        stop = bisect_right(self._statements.lines, unit.last_line + lines_before)
        return unit._replace(
            name=f"{owner.name}.{unit.name}",
            label=self._unique(f"{owner.label}.{unit.label.partition('#')[0]}"),
            first_line=unit.first_line + lines_before,
            line=unit.line + lines_before,
            last_line=unit.last_line + lines_before,
            local=True,
            start=max(owner.start, stop - (unit.stop - unit.start)),
            stop=stop,
        )

    def _unique(self, label: str) -> str:
        self._namesakes[label] += 1
        return label if self._namesakes[label] == 1 else f"{label}#{self._namesakes[label]}"

    def _loose(self, start: int, stop: int) -> None:
        """Declarations, tables, and lambdas without a name. Their branches count towards the class or the file."""
        text = self._bare[start:stop]
        if UNREADABLE in text or (self._blocks.are_paired and b"{" in text and not is_balanced(text)):
            self._unread.append(Unread("", self._line(start), self._names_in(start, stop)))
        elif b"{" in text and b";" in text:
            first, nesting = len(self._statements), self._statements.read(start, stop)
            index = self._scopes[-1].unit or 0
            owner = self._units[index]
            complexity = owner.complexity + self._branches(first, text)
            self._units[index] = owner._replace(complexity=complexity, nesting=max(owner.nesting, nesting))
        else:
            self._statements.add(text, start)

    def _unit(self, kind: UnitKind, header: Header, declaration: Declaration) -> Unit:
        """As much as the header tells."""
        start, opener, _ = declaration
        self._statements.add(self._bare[start:opener], start)
        parts = [*self._scopes[-1].parts, *header.parts]
        return self._units[0]._replace(
            name=_name(parts),
            label=self._unique(".".join(parts)),
            kind=kind,
            first_line=self._line(start),
            line=self._line(start + header.offset),
            complexity=1,
            nesting=0,
            start=len(self._statements),
            prose=0,
        )

    def _ended(self, unit: Unit, opener: int, closer: int) -> Unit:
        last_line = self._line(closer)
        return unit._replace(
            last_line=last_line,
            length=self._code_lines[last_line] - self._code_lines[unit.line - 1],
            fingerprint=self._fingerprint(opener, closer),
            stop=len(self._statements),
        )

    def _branches(self, first_statement: int, text: bytes) -> int:
        words = " ".join(self._statements.identifiers[first_statement:]).split()
        operators = text.count(b"&&") - len(_REFERENCE.findall(text)) + text.count(b"||") + text.count(b"?")
        return operators + sum(map(words.count, _BRANCH_WORDS))

    def _fingerprint(self, start: int, stop: int) -> str:
        return blake2b(self._code[start:stop].translate(None, b" \t\n"), digest_size=8).hexdigest()

    def _line(self, offset: int) -> int:
        return min(bisect_left(self._line_ends, offset), len(self._line_ends) - 1)

    def _names_in(self, start: int, stop: int) -> list[str]:
        return sorted(set(_NAME.findall(self._text[start : stop + 1].decode(errors="replace"))))


def _is_readable(body: bytes) -> bool:
    return is_balanced(body) and UNREADABLE not in body and b"`" not in body and not _MISSING_VALUE.search(body)


def _name(parts: Sequence[str]) -> str:
    return ".".join(map(without_arguments, parts))
