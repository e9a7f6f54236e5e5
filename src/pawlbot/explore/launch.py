"""Launches: applying a variant to one, and the one fingerprint that says whether two are the same."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pawlbot.bench.identity import digest
from pawlbot.config.explore import FLAG_NAME, Round
from pawlbot.results.explore import Edit, LaunchRecord

END_OF_FLAGS = "--"


class Flag(NamedTuple):
    """One flag with its values. Words before any flag have the key "", and words after `--` the key "--"."""

    key: str  # `--no-x` has the key `--x`
    negated: bool
    values: tuple[str, ...]
    words: tuple[str, ...]  # as written

    @property
    def name(self) -> str:
        return self.words[0].partition("=")[0]

    @property
    def meaning(self) -> tuple[bool, tuple[str, ...]]:
        return self.negated, self.values


def parse_flags(words: Sequence[str]) -> list[Flag]:
    groups: list[list[str]] = []
    for word in words:
        if not groups or (groups[-1][0] != END_OF_FLAGS and (word == END_OF_FLAGS or FLAG_NAME.match(word))):
            groups.append([])
        groups[-1].append(word)
    return [_as_flag(tuple(group)) for group in groups]


def _as_flag(words: tuple[str, ...]) -> Flag:
    if words[0] != END_OF_FLAGS and not FLAG_NAME.match(words[0]):
        return Flag("", False, words, words)
    name, equals, attached = words[0].partition("=")
    negated = name.startswith("--no-")
    key = "--" + name.removeprefix("--no-") if negated else name
    return Flag(key, negated, (attached, *words[1:]) if equals else words[1:], words)


def _words_of(key: str, flags: Iterable[Flag]) -> tuple[str, ...]:
    return tuple(word for flag in flags if flag.key == key for word in flag.words)


class Launches:
    """What launches mean in one round: which flags repeat, and what the program does when told nothing."""

    def __init__(self, config: Round, inherited: Mapping[str, str]) -> None:
        self.start = LaunchRecord(args=config.args, env=dict(config.env))
        self._repeatable = {flag.key for flag in parse_flags(config.repeatable)}
        self._default_flags = self._meanings(config.defaults.args)
        self._default_env = config.defaults.env
        self._inherited = inherited

    def apply(self, launch: LaunchRecord, edit: Edit) -> LaunchRecord:
        """The launch as the edit leaves it. A flag replaces its namesake, unless it is repeatable."""
        added, removed = parse_flags(edit.args), parse_flags(edit.remove)
        replaced = {flag.key for flag in added} - self._repeatable
        flags = [
            flag
            for flag in parse_flags(launch.args)
            if flag.key not in replaced
            and not any(gone.key == flag.key and gone.values in ((), flag.values) for gone in removed)
        ]
        present = {(flag.key, flag.meaning) for flag in flags}
        flags += [flag for flag in added if (flag.key, flag.meaning) not in present]
        flags.sort(key=lambda flag: (flag.key != "", flag.key == END_OF_FLAGS))
        args = tuple(word for flag in flags for word in flag.words)
        return LaunchRecord(args=args, env=launch.env | edit.env | dict.fromkeys(edit.unset))

    def stacked(self, edits: Iterable[Edit]) -> LaunchRecord:
        launch = self.start
        for edit in edits:
            launch = self.apply(launch, edit)
        return launch

    def fingerprint(self, launch: LaunchRecord) -> str:
        """Equal for launches that differ only in spelling, in order, or by stating a default."""
        flags = self._default_flags | self._meanings(launch.args)
        env = {}
        for name, value in launch.env.items():
            default = self._default_env.get(name)
            if (default if value is None else value) != self._inherited.get(name, default):
                env[name] = default if value is None else value
        return digest([flags, env])

    def restates(self, launch: LaunchRecord, edit: Edit) -> bool:
        return self.fingerprint(self.apply(launch, edit)) == self.fingerprint(launch)

    def settings_changed(self, launch: LaunchRecord, edit: Edit) -> int:
        """How many flags and variables the edit would really change."""
        added, removed = parse_flags(edit.args), parse_flags(edit.remove)
        keys = {flag.key for flag in (*added, *removed)}
        parts = [
            *(Edit(args=_words_of(key, added), remove=_words_of(key, removed)) for key in keys),
            *(Edit(env={name: value}) for name, value in edit.env.items()),
            *(Edit(unset=(name,)) for name in set(edit.unset)),
        ]
        return sum(not self.restates(launch, part) for part in parts)

    def combine(self, edits: Iterable[Edit]) -> Edit:
        """One edit that does what these do in turn."""
        added = LaunchRecord()
        removed: list[str] = []
        for edit in edits:
            added = self.apply(added, edit)
            removed += edit.remove
        env = {name: value for name, value in added.env.items() if value is not None}
        return Edit(args=added.args, remove=tuple(removed), env=env, unset=tuple(n for n in added.env if n not in env))

    def _meanings(self, words: Sequence[str]) -> dict[str, list[tuple[bool, tuple[str, ...]]]]:
        meanings: dict[str, list[tuple[bool, tuple[str, ...]]]] = {}
        for flag in parse_flags(words):
            earlier = meanings.get(flag.key, []) if flag.key in self._repeatable else []
            meanings[flag.key] = [*earlier, flag.meaning]
        return meanings
