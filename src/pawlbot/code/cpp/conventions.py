"""Native code's answers to what the review asks of a language. No name counts as public."""

import re
from collections.abc import Iterator

from pawlbot.code.conventions import Conventions, Setting
from pawlbot.code.cpp.language import CPP
from pawlbot.code.facts import Unit

_READS_VARIABLE = re.compile(r'getenv\s*+\(\s*+"(\w++)"')
_DEFINES_A_TEST = re.compile(r"(?:\w+_)?TEST(?:_[FP]|_CASE\w*)?")
_ASSERTION = re.compile(r"assert|expect|check|require|verify|fail", re.IGNORECASE)


class CppConventions(Conventions):
    comment_signs = ("//", "/*", "* ", "*/")

    def module_name(self, path: str) -> str:
        return ""  # a file is no namespace, and often has the name of the Python module that wraps it

    def lacks_member(self, path: str, name: str) -> bool:
        """A binding may give the class a member of any name."""
        head = self.change.head
        sources = [source for side in (self.change.base, head) for source in side.sources([path]).values()]
        if not sources or any(name in source for source in sources):
            return False
        others = head.sources(filter(CPP.owns, head.mentioning([name])[name]))
        return not any(f'"{name}"' in source for source in others.values())

    def may_touch_settings(self, changed_lines: bytes) -> bool:
        return b"getenv" in changed_lines

    def settings_in(self, source: str) -> Iterator[Setting]:
        from pawlbot.code.cpp.masking import without_comments

        code = without_comments(source)
        for found in _READS_VARIABLE.finditer(code):
            yield Setting("variable", found[1], code.count("\n", 0, found.start()) + 1)

    def is_test_case(self, unit: Unit) -> bool:
        return any(map(_DEFINES_A_TEST.fullmatch, unit.decorators))

    def is_skipped(self, test: Unit) -> bool:
        return "DISABLED_" in test.name or not {"GTEST_SKIP", "SKIP"}.isdisjoint(test.calls)

    def asserts(self, code: str) -> bool:
        return bool(_ASSERTION.search(code))
