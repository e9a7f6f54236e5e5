"""`[difftest]`."""

import re
import shlex
from dataclasses import field
from pathlib import PurePosixPath
from typing import Annotated

from annotated_types import Ge, Interval, MinLen

from pawlbot.config.section import Loosens, Section
from pawlbot.config.server import ServerConfig
from pawlbot.config.values import Duration

TESTS = "tests"  # what selects the suite among the names of probes

Text = Annotated[str, MinLen(1)]


def _check_inside_checkout(key: str, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        path = PurePosixPath(pattern)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError(f"has `{pattern}` in `{key}`, which takes paths inside the checkout")


class Suite(Section):
    """The tests: pytest, or a `command` that writes JUnit XML to `$PAWL_OUT` or to the files in `reports`."""

    enabled: Annotated[bool, Loosens.DISABLED] = True
    command: Annotated[Text | None, Loosens.CHANGED] = None
    reports: Annotated[tuple[Text, ...], Loosens.REMOVED] = ()
    timeout: Annotated[Duration, Loosens.NEVER] = 3600.0
    case_timeout: Annotated[Duration, Loosens.NEVER] = 300.0
    reruns: Annotated[int, Interval(ge=1, le=10), Loosens.RAISED] = 2

    def __post_init__(self) -> None:
        _check_inside_checkout("reports", self.reports)
        if self.reports and not self.command:
            raise ValueError("has `reports`, so it needs the `command` that writes them")


class ProbeConfig(Section):
    """A command whose exit status, output and files are compared between the sides."""

    command: Annotated[Text, Loosens.CHANGED]
    scenarios: Annotated[tuple[str, ...], Loosens.REMOVED] = ()
    files: Annotated[tuple[Text, ...], Loosens.REMOVED] = ()
    inputs: Annotated[tuple[Text, ...], Loosens.CHANGED] = ()
    status: Annotated[int, Interval(ge=0, le=255), Loosens.CHANGED] = 0
    key: Annotated[tuple[Text, ...], Loosens.CHANGED] = ()
    ignore: Annotated[tuple[Text, ...], Loosens.ADDED] = ()
    ignore_text: Annotated[tuple[Text, ...], Loosens.ADDED] = ()
    # A float may differ by `atol + rtol × |base|`.
    rtol: Annotated[float, Ge(0), Loosens.INCREASED] = 0.0
    atol: Annotated[float, Ge(0), Loosens.INCREASED] = 0.0
    server: Annotated[ServerConfig | None, Loosens.CHANGED] = None
    timeout: Annotated[Duration, Loosens.NEVER] = 600.0

    def __post_init__(self) -> None:
        _check_inside_checkout("files", self.files)
        _check_inside_checkout("inputs", self.inputs)
        if bool(self.scenarios) != ("{args}" in self.command):
            raise ValueError("needs both `scenarios` and `{args}` in its command, or neither")
        for scenario in self.scenarios:
            try:
                shlex.split(scenario)
            except ValueError as error:
                raise ValueError(f"has the scenario `{scenario}`, which cannot be split: {error}") from error
        for pattern in self.ignore_text:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"has `{pattern}` in `ignore-text`, not a regular expression: {error}") from error


class DifftestConfig(Section):
    """What `pawl difftest` runs on both sides. With no keys, that is pytest."""

    setup: Annotated[Text | None, Loosens.CHANGED] = None
    setup_timeout: Annotated[Duration, Loosens.NEVER] = 1800.0
    env: Annotated[dict[str, str], Loosens.CHANGED] = field(default_factory=dict)
    pass_env: Annotated[tuple[str, ...], Loosens.GRANTED] = ()
    coverage: Annotated[bool, Loosens.DISABLED] = True
    # Record the calls of the changed functions and the JSON files that tests leave, and compare both sides.
    record: Annotated[bool, Loosens.DISABLED] = True
    tests: Suite = field(default_factory=Suite)
    probes: Annotated[dict[str, ProbeConfig], Loosens.REMOVED] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if TESTS in self.probes:
            raise ValueError(f"has a probe called `{TESTS}`, which is the name of the suite. Rename it")
