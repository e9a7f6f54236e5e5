"""C, C++, CUDA and HIP as a `Language`."""

import re
from collections.abc import Callable

from pawlbot.code.facts import Facts, Unit, facts_from_json
from pawlbot.code.language import TEXT_WORDS, Language
from pawlbot.code.revision import Revision
from pawlbot.code.store import Derivation
from pawlbot.config.suffixes import C_HEADERS, C_SOURCES

_TEST = re.compile(r"(^|/)gtests?/|(_unittest|[a-z\d]Tests?)\.\w+$")
_HIP_PATH = re.compile(r"(?i)(?<![a-z])(hip|rocm)(?![a-z])")


class Cpp(Language):
    name = key = "cpp"
    title = "C++"
    suffix = ".cu"
    facts = Derivation(
        "pawlbot.code.cpp.measuring:measure",
        facts_from_json,
        Facts("too-large"),
        1_000_000,
        ("tree_sitter", "tree_sitter_cuda"),
    )
    words = TEXT_WORDS  # what a file defines can't be told without parsing it
    conventions = "pawlbot.code.cpp.conventions:CppConventions"
    too_deep = "has namespaces and classes nested over 100 deep"
    parses_fully = False
    small_step = 0.25
    limits_examples = False  # such a program is mostly one `main` that parses options and tries each case
    longest_variant = 100

    def owns(self, path: str) -> bool:
        return path.lower().endswith(C_SOURCES + C_HEADERS)

    def is_test(self, path: str) -> bool:
        return bool(_TEST.search(path))

    def is_header(self, path: str) -> bool:
        return path.lower().endswith(C_HEADERS)

    def shipped_asides(
        self, revision: Revision, is_aside: Callable[[str], bool], ships: Callable[[str], bool]
    ) -> set[str]:
        from pawlbot.code.cpp.shipped import shipped_asides

        return shipped_asides(revision, is_aside, ships)

    def only_declares(self, unit: Unit) -> bool:
        return unit.kind in ("module", "class") and unit.complexity == 1

    def spell(self, name: str) -> str:
        return name.replace(".", "::")

    def platforms(self, path: str, facts: Facts) -> tuple[str, ...]:
        if facts.platform == "hip" or _HIP_PATH.search(path):
            return ("hip",)
        return ("cuda",) if facts.platform or path.endswith((".cu", ".cuh")) else ("cuda", "hip")


CPP = Cpp()
