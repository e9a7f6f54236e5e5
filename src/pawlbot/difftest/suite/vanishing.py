"""Telling the cases that a change removed from those that only stopped running.

Some tools leave a file that no longer loads out of their report, so a report alone cannot tell.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from pawlbot.difftest.suite.cases import SuiteRun, function_of

_COMMENT = re.compile(r"^[ \t]*(?:(?:#|//).*|/\*[\s\S]*?\*/)", re.MULTILINE)
_QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n]){1,300})\1""")
_WORD = re.compile(r"[^\W\d]\w*")


class Sources(NamedTuple):
    """The text of one side's files, by path."""

    tests: Mapping[str, str]
    others: Mapping[str, str]  # only those that the change edits


def missing_cases(base: SuiteRun, head: SuiteRun) -> list[str]:
    """The cases that ran at the base, and that the head's run does not account for."""
    return [
        name
        for name, case in base.cases.items()
        if case.status != "skipped"
        and (head.status(name) is None or (name in head.cases and head.namesakes(name) < base.namesakes(name)))
    ]


def vanished_cases(base: SuiteRun, head: SuiteRun, before: Sources, after: Sources) -> list[str]:
    """Those of the missing cases whose source is still there."""
    then, now = _Mentions(before.tests), _Mentions(after.tests)
    ran, running = then.cases_by_title(base), then.cases_by_title(head)
    functions = set(map(function_of, head.cases))
    lost = _Mentions(before.others).total + then.total - _Mentions(after.others).total - now.total
    tests_stay = all(after.tests.get(path) == text for path, text in before.tests.items())
    suites = set(map(head.suite_of, head.cases))

    def has_vanished(name: str) -> bool:
        if name != function_of(name) and function_of(name) in functions:
            return False  # its parameters changed
        if not (title := then.title_of(name)):
            # A name that is made at run time can only be judged with its whole suite.
            return tests_stay and base.suite_of(name) not in suites and lost.keys().isdisjoint(_WORD.findall(name))
        own_file = now.by_file.get(name.partition("::")[0])
        stays = now.total[title] >= then.total[title] and (own_file is None or title in own_file)
        # Otherwise the case has only moved, or is one of several that a loop makes.
        return stays and running[title] < min(ran[title], now.files[title])

    return list(filter(has_vanished, missing_cases(base, head)))


class _Mentions:
    """How often files spell each word and each quoted string (kept with a leading quote), outside comments."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.by_file: dict[str, Collection[str]] = {}
        self.total: Counter[str] = Counter()
        self.files: Counter[str] = Counter()
        for path, text in texts.items():
            code = _COMMENT.sub("", text)
            found = Counter([*_WORD.findall(code), *(f'"{quoted[2]}' for quoted in _QUOTED.finditer(code))])
            self.by_file[path] = found
            self.total.update(found)
            self.files.update(found.keys())

    def title_of(self, name: str) -> str:
        """The longest ending of a case's name that is spelled out. Jest puts the names of its blocks before it."""
        words = function_of(name).rpartition("::")[2].removesuffix("()").split(" ")
        endings = words if len(words) == 1 else ('"' + " ".join(words[start:]) for start in range(len(words)))
        return next((ending for ending in (*endings, f'"{words[-1]}') if ending in self.total), "")

    def cases_by_title(self, run: SuiteRun) -> Counter[str]:
        return Counter(self.title_of(name) for name in run.cases for _ in range(run.namesakes(name)))
