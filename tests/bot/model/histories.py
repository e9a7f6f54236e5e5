"""Making a history from a seed, playing it, and shrinking one that goes wrong."""

import random
import traceback
from collections import Counter
from typing import NamedTuple

from tests.bot.model.oracle import BENCHMARKS, EVERY_FINDING, OUTCOMES, UNITS
from tests.bot.model.play import Play, Problem, WrongError
from tests.bot.model.world import AUTHOR, BASES, WRITER, Setting

_BRANCHES = ("part2", "copy")


class History(NamedTuple):
    """Each move is the name of one of `Play`'s methods, and its arguments. Events settle after the last."""

    setting: Setting
    moves: tuple[tuple, ...]

    def __str__(self):
        lines = (f"    {name}({', '.join(map(repr, arguments))})" for name, *arguments in self.moves)
        return "\n".join([f"  {self.setting}", *lines, "    settle()"])


def problem_in(history, tally=None):
    """What goes wrong first, if anything does."""
    play = Play(history.setting)
    try:
        for name, *arguments in (*history.moves, ("settle",)):
            getattr(play, name)(*arguments)
    except WrongError as wrong:
        return wrong.args[0]
    except Exception as error:
        return Problem(f"raised {type(error).__name__}", "".join(traceback.format_exception(error, limit=-4)))
    finally:
        play.host.crash()
        (Counter() if tally is None else tally).update(play.tally)
    return None


def shrink(history):
    """A history with the same kind of problem, from which no move or setting can be dropped."""
    kind = problem_in(history).kind
    while simpler := next((each for each in _simpler(history) if getattr(problem_in(each), "kind", "") == kind), None):
        history = simpler
    return history


def _simpler(history):
    setting, moves = history
    for size in (8, 4, 2, 1):
        for start in reversed(range(len(moves) - size + 1)):
            yield History(setting, moves[:start] + moves[start + size :])
    for name, plain in Setting()._asdict().items():
        if getattr(setting, name) != plain:
            yield History(setting._replace(**{name: plain}), moves)
    for place, move in enumerate(moves):
        if move[0] in ("bot_calls", "settle"):
            yield History(setting, (*moves[:place], ("bot_works",), *moves[place + 1 :]))


def describe(seed):
    history = shrink(history_of(seed))
    problem = problem_in(history)
    return f"Seed {seed}, {problem.kind}\n{history}\n  {problem.detail}"


def history_of(seed):
    return _Author(seed).history()


class _Author:
    """Each history has one theme and only some of its moves, which makes rare combinations of those likely."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._pulls = 1
        self._newest = 4
        self._has_copy = False
        self._of_bench = self._random.random() < 0.4
        self._ways_to_waive = self._pick([["waive"], ["waive"], ["waive", "waive_on_line"], ["waive_on_line"]])
        self._benchmark = self._pick(["decode", "decode", "prefill"])

    def history(self):
        pick, lag = self._pick, self._pick([0, 0, 3, 20])
        source = pick(["own", "own", "own", "own", "fork", "fork", "private fork"])
        setting = Setting(
            pick([False, True]), source, pick([False, False, True]), *(pick([0, lag, lag]) for _ in range(4))
        )
        usual = [self._push, self._waive, *([self._bench] * 2 if self._of_bench else [self._waive_then_push])]
        rare = [self._go_back, self._twin, self._retarget, self._close, self._withdraw, self._delete, self._edit_docs]
        rare += [self._interfere, self._try_elsewhere] if self._of_bench else [self._waive_on_a_detour]
        kinds = usual + self._random.sample(rare, pick([1, 2, 3]))
        harmless = setting.draft and pick([False, True])
        moves = [
            *(self._edit_docs() if harmless else self._push()),
            ("open", "part2", pick(["main", "part1", "part1"])),
        ]
        moves += pick([[], [("settle",)], *[[("bot_works",), ("wait", 30)]] * 4])
        for kind in [usual[-1] if self._of_bench else pick(kinds), *self._random.choices(kinds, k=pick(range(1, 6)))]:
            moves += kind() + self._meanwhile()
        return History(setting, tuple(moves))

    def _meanwhile(self):
        pick = self._pick
        bot = pick(
            [
                [],
                [],
                [],
                [("bot_works",)],
                [("bot_works",)],
                [("settle",)],
                [("lose_event",)],
                [("bot_calls", self._random.randint(1, 16)), *pick([[], [], [("bot_crashes",)]])],
                [pick([("deliver", "reversed"), ("repeat_event", pick([1, 2, 3])), ("bot_sweeps",)])],
            ]
        )
        return bot + pick([[], [], [("wait", 1)], [("wait", pick([2, 15, 100]))]])

    def _number(self):
        return self._random.randint(1, self._pulls)

    def _branch(self):
        return self._pick(_BRANCHES) if self._has_copy else "part2"

    def _user(self, other=AUTHOR):
        return WRITER if self._random.random() < 0.85 else other

    def _push(self):
        """Most bring a value that no commit had before, which for complexity is a worse one."""
        self._newest += 1
        if self._of_bench:
            part, older = self._pick([self._benchmark, self._benchmark, *BENCHMARKS]), self._pick([0, 1, 5])
        else:
            part, older = self._pick(["app", "app", "app", "lib"]), self._pick([1, 5, 6])
        return [("push", self._branch(), part, self._pick([self._newest, self._newest, older]))]

    def _waive_then_push(self):
        race = [*self._waive(), *self._pick([[], [("lose_event",)]]), *self._pick([[], [("wait", 1)]]), *self._push()]
        return [*self._pick([[], [("wait", 5)]]), *race]

    def _waive_on_a_detour(self):
        """The head or the base goes elsewhere and comes back, with a waiver in between."""
        back = [("force_push_back", "part2", 1)]
        ways = [(back, back), ([("push", "part2", "app", self._pick([4, 5]))], back), 2 * [self._retarget()]]
        there, here = self._pick(ways)
        before, after = (self._pick([self._meanwhile(), [("wait", self._pick([0, 1, 5]))]]) for _ in range(2))
        return [*there, *before, *self._waive(), *after, *here]

    def _edit_docs(self):
        return [("push", self._branch(), "docs", self._pick([1, 2]))]

    def _go_back(self):
        return [("force_push_back", self._branch(), self._pick([1, 1, 2]))]

    def _twin(self):
        branch, self._pulls = self._pick(_BRANCHES), min(3, self._pulls + 1)
        self._has_copy |= branch == "copy"
        copied = [("copy_branch", "part2", "copy")] if branch == "copy" else []
        closed = self._pick([[], [], [*self._meanwhile(), ("close", self._number())]])
        return [*copied, ("open", branch, self._pick(list(BASES))), *closed]

    def _retarget(self):
        return [("retarget", self._number())]

    def _close(self):
        number = self._number()
        moves = [("close", number), *self._meanwhile()]
        for kind in self._pick([[], [self._push], [self._waive], *[[self._push, self._waive]] * 2]):
            moves += kind() + self._meanwhile()
        return [*moves, ("reopen", number)]

    def _waive(self):
        waive = self._pick(self._ways_to_waive)
        if self._of_bench:
            return [(waive, self._number(), self._pick([self._benchmark, *BENCHMARKS]), self._user())]
        key = self._pick([None, None, None, EVERY_FINDING, EVERY_FINDING, "app", *UNITS])
        return [(waive, self._number(), key, self._user()) if key else ("label", self._number(), self._user("triager"))]

    def _withdraw(self):
        waive, number, *arguments = self._waive()[0]
        given = self._pick([[], *[[("wait", 5), (waive, number, *arguments), *self._meanwhile(), ("bot_works",)]] * 2])
        return [
            *given,
            ("unlabel", number) if waive == "label" else ("delete_waiver", number, self._pick([True, False])),
        ]

    def _delete(self):
        kinds = self._pick([["report"], ["bench"], ["report", "bench"]]) if self._of_bench else ["report"]
        number = self._number()
        return [("delete_bot_comment", number, kind) for kind in kinds]

    def _bench(self):
        text = self._pick([None, "bench", "bench", "bench", "bench decode", "bench prefill"])
        number, user = self._number(), self._user("triager")
        ask = ("command", number, text, user) if text else ("label_to_run", number, user)
        started = self._pick([[("settle",)], [("bot_works",)], [("bot_works",)], self._meanwhile()])
        shown = self._pick([[], [("settle",)], [("settle",), *self._waive()]])
        return [("wait", self._pick([0, 1, 30])), ask, *started, self._finish(), *shown]

    def _try_elsewhere(self):
        """After a slowdown, open another pull request for the same commit."""
        self._pulls, self._has_copy = min(3, self._pulls + 1), True
        slower = [("command", 1, "bench", WRITER), ("bot_works",), ("finish_run", "16% slower", "pass"), ("settle",)]
        opened = [("copy_branch", "part2", "copy"), ("open", "copy", self._pick(["main", "part1", "part1"]))]
        again = [("wait", 5), ("command", self._pulls, "bench", WRITER), ("bot_works",), self._finish()]
        return [*slower, *self._pick([[], [("close", 1)]]), *opened, *self._meanwhile(), *again]

    def _finish(self):
        outcomes = [*OUTCOMES, *["pass"] * 5, *["16% slower"] * 3]
        return ("finish_run", self._pick([None, *outcomes]), self._pick(outcomes))

    def _interfere(self):
        return [
            self._pick([("command", self._number(), self._pick(["retry", "cancel"]), self._user()), self._finish()])
        ]
