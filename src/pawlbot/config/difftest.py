"""`[difftest]`."""

import re
import shlex
from dataclasses import field
from pathlib import PurePosixPath
from typing import Annotated

from annotated_types import Ge, Interval, MinLen

from pawlbot.config.matrix import takes_args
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
    """Whether to run the tests. Without them, only probes run."""
    command: Annotated[Text | None, Loosens.CHANGED] = None
    """The command that runs the tests; by default, pytest. Any other tool, and pytest under tox or in a container, must
    write JUnit XML to `$PAWL_OUT` or to `reports`."""
    reports: Annotated[tuple[Text, ...], Loosens.REMOVED] = ()
    """Paths or globs of the JUnit XML files that `command` writes in the checkout."""
    timeout: Annotated[Duration, Loosens.NEVER] = 3600.0
    """The longest that one run of the suite may take."""
    case_timeout: Annotated[Duration, Loosens.NEVER] = 300.0
    """Under pytest, a case that takes longer fails by name, and the rest still run."""
    reruns: Annotated[int, Interval(ge=1, le=10), Loosens.RAISED] = 2
    """A new failure runs alone this many times, and once more, to tell whether it is flaky."""

    def __post_init__(self) -> None:
        _check_inside_checkout("reports", self.reports)
        if self.reports and not self.command:
            raise ValueError("has `reports`, so it needs the `command` that writes them")


class ProbeConfig(Section):
    """A command whose exit status, output and files are compared between the sides."""

    command: Annotated[Text, Loosens.CHANGED]
    """The command to run on each side. What it writes to `$PAWL_OUT` is compared too."""
    scenarios: Annotated[tuple[str, ...], Loosens.REMOVED] = ()
    """Arguments for `{args}` in the command. Each item is one run."""
    files: Annotated[tuple[Text, ...], Loosens.REMOVED] = ()
    """Paths or globs of more files to compare, which the command writes in the checkout."""
    inputs: Annotated[tuple[Text, ...], Loosens.CHANGED] = ()
    """Path patterns of the files that both sides take from one commit, so that they get the same input."""
    status: Annotated[int, Interval(ge=0, le=255), Loosens.CHANGED] = 0
    """The exit status of a probe that is meant to fail."""
    key: Annotated[tuple[Text, ...], Loosens.CHANGED] = ()
    """The fields by which rows of JSON are matched. By default, an evident identity such as `id`."""
    ignore: Annotated[tuple[Text, ...], Loosens.ADDED] = ()
    """Fields of JSON, or arrays, to leave out. Each is a name, the end of a dotted path, or a glob such as `*_ms`."""
    ignore_text: Annotated[tuple[Text, ...], Loosens.ADDED] = ()
    """Regular expressions for text to leave out, such as what differs by commit or only now and then."""
    rtol: Annotated[float, Ge(0), Loosens.INCREASED] = 0.0
    """A float may differ by this share of the base's value, plus `atol`."""
    atol: Annotated[float, Ge(0), Loosens.INCREASED] = 0.0
    """A float may differ by this amount, plus what `rtol` allows."""
    server: Annotated[ServerConfig | None, Loosens.CHANGED] = None
    """A server that is booted for each run. The probe's command finds it at `$PAWL_URL`."""
    timeout: Annotated[Duration, Loosens.NEVER] = 600.0
    """The longest that one run of the command may take."""

    def __post_init__(self) -> None:
        _check_inside_checkout("files", self.files)
        _check_inside_checkout("inputs", self.inputs)
        if bool(self.scenarios) != takes_args(self.command):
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
    """A command that runs once in each side's checkout. Checkouts lack ignored files, so build extensions here."""
    setup_timeout: Annotated[Duration, Loosens.NEVER] = 1800.0
    """The longest that `setup` may take."""
    env: Annotated[dict[str, str], Loosens.CHANGED] = field(default_factory=dict)
    """Variables to set for the commands."""
    pass_env: Annotated[tuple[str, ...], Loosens.GRANTED] = ()
    """The names of secrets to let through; other variables that look like secrets are withheld. With any, reports show
    no examples of recorded calls."""
    coverage: Annotated[bool, Loosens.DISABLED] = True
    """Report the changed Python statements that nothing ran."""
    record: Annotated[bool, Loosens.DISABLED] = True
    """Under pytest, record the calls of the changed functions and the JSON files that tests leave, and compare both
    sides."""
    tests: Suite = field(default_factory=Suite)
    """The test suite."""
    probes: Annotated[dict[str, ProbeConfig], Loosens.REMOVED] = field(default_factory=dict)
    """Commands whose exit status, output and files are compared between the sides. None may be called `tests`, which
    names the suite."""

    def __post_init__(self) -> None:
        if TESTS in self.probes:
            raise ValueError(f"has a probe called `{TESTS}`, which is the name of the suite. Rename it")
