"""All that the histories know of the bot's insides.

The bot is the real one, from an event to its writes, with its reader, its survey and its sweep. Three things stand in:
the HTTP client, git, and the gate and review behind `judge`. Each call to GitHub is a point at which a look can be
paused, so that people act, or other looks run, in the middle of it.
"""

import re
import sys
import types
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import product
from unittest.mock import patch
from urllib.parse import parse_qsl

from pawlbot.bot.analysis.cosmetic import cosmetic_edits
from pawlbot.bot.analysis.judge import Judgement, judge
from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.analysis.survey import survey
from pawlbot.bot.events import concerns_of, is_pull_request_push
from pawlbot.bot.reconcile import reconcile
from pawlbot.bot.record_line import decode
from pawlbot.bot.runs.tally import Tally
from pawlbot.bot.serverless import job_subjects, work_through
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import Source, Subject
from pawlbot.config.loading import parse_config
from pawlbot.github.client import Identity
from pawlbot.github.errors import RefusedError
from pawlbot.report.markdown import to_markdown
from tests.bot.model import shapes
from tests.bot.model.api import ROUTES
from tests.bot.model.oracle import BENCHMARKS, EVERY_FINDING, LIMIT, UNITS
from tests.bot.model.world import BOT, COMMITS

CHECKS = {"gate": "Pawl", "bench": "Pawl bench"}
POLICY = "".join(f'[bench.{name}]\ncommand = "true"\npaths = ["kernels/{name}*"]\n' for name in BENCHMARKS)
POLICY += "[bot.bench]\nconcurrent-runs = 3\n"
PATHS = ("app.py", "lib.py", "kernels/decode.cu", "kernels/prefill.cu", "README.md")  # one for each field of `Code`
SOURCE = Source(name=shapes.REPOSITORY["full_name"], clone_url="unused", id=shapes.REPOSITORY["id"])
SWEEP = Subject(source=SOURCE, kind="sweep")
# What GitHub's refusal makes a look do: fail, and be tried again.
RETRIED = RefusedError
_MOST_REMEMBERED = 5000


def waiver_key(key):
    """As a command spells it."""
    return key if key == EVERY_FINDING else f"bench:{key}" if key in BENCHMARKS else f"complexity:{key}"


def comment_kind(body):
    """Which of the bot's comments this is: "report", "bench" or "reply"."""
    name = body.split(maxsplit=2)[1].removeprefix("pawl:")
    return "report" if name == "record" else name.partition("-")[0]


def replied_to(body):
    """The id of the comment or label event that one of the bot's comments answers, if any."""
    found = re.match(r"<!-- pawl:reply-\w+-(\d+) ", body)
    return found and int(found[1])


@types.coroutine
def _pause(seconds=0):
    yield seconds


class Bot:
    """Gives coroutines, which yield the seconds that they wait for: 0 before each call to GitHub."""

    def __init__(self, world):
        self._services = Services(
            github=_Client(world),
            mirror=_Mirror(world),
            identity=Identity(BOT.removesuffix("[bot]")),
            offload=_offload,
            record_key=b"" if world.setting.serverless else b"secret",
            serverless=world.setting.serverless,
            clock=lambda: world.now,
        )

    def subjects(self, event):
        return concerns_of(event.name, event.payload, SOURCE).subjects

    def look(self, subject):
        """As a server does. It returns pairs of a subject and a delay."""
        return reconcile(subject, self._services)

    async def job(self, event):
        """As an Actions job does. With no event, it is a scheduled one."""
        name, payload = event or ("schedule", {})
        services = replace(self._services, brief=is_pull_request_push(name, payload))
        problems = await work_through(job_subjects(SOURCE, name, payload), services, lambda _: None, _pause)
        assert not problems, problems
        return []


class _Client:
    on_enterprise_server = False

    def __init__(self, world):
        self._world = world

    async def _call(self, method, path, body, variables):
        route, in_path, in_query, fixed = _parse(path)
        query = fixed | {name: variables[name] for name in in_query if variables.get(name) is not None}
        assert f"{method} {route}" in ROUTES, f"Add {method} {route} to tests/bot/model/api.py"
        await _pause()
        return ROUTES[f"{method} {route}"](self._world, body or query, *(variables[name] for name in in_path))

    async def _required(self, method, path, body, variables):
        if (answer := await self._call(method, path, body, variables)) is None:
            raise RefusedError(f"GitHub refused {method} {path} (404)", 404)
        return answer

    def find(self, path, /, **variables):
        return self._call("GET", path, None, variables)

    def get(self, path, /, **variables):
        return self._required("GET", path, None, variables)

    download = get

    async def get_all(self, path, /, *, key=None, **variables):
        answer = await self.get(path, **variables)
        return answer[key] if key else answer

    async def each(self, path, /, **variables):
        for item in await self.get_all(path, **variables):
            yield item

    def post(self, path, data=None, /, **variables):
        return self._required("POST", path, data, variables)

    def patch(self, path, data, /, **variables):
        return self._required("PATCH", path, data, variables)

    def delete(self, path, /, **variables):
        return self._call("DELETE", path, None, variables)


@cache
def _parse(template):
    """A URI template's route, its variables in the path and in the query, and the fixed part of its query."""
    in_query = [name for names in re.findall(r"\{[?&](.*?)\}", template) for name in names.split(",")]
    path, _, query = re.sub(r"\{[?&].*?\}", "", template).removeprefix("/repos/{+repo}").partition("?")
    return re.sub(r"\{.*?\}", "*", path) or "/", re.findall(r"\{\+?(.*?)\}", path), in_query, dict(parse_qsl(query))


class _Mirror:
    path = None

    def __init__(self, world):
        self._branches = world.branches

    async def fetch(self, _commits):
        pass

    async def list_refs(self, *patterns):
        refs = {f"refs/heads/{name}": tip for name, tip in self._branches.items()}
        return {ref: tip for ref, tip in refs.items() if any(fnmatchcase(ref, pattern) for pattern in patterns)}

    async def fetch_ref(self, ref):
        return self._branches.get(ref.removeprefix("refs/heads/"))


class _Repository:
    """No history has a merge, and no base moves."""

    def find_commit(self, commit):
        return commit

    def merge_base(self, first, second):
        return [one for one, other in zip(COMMITS[first].line, COMMITS[second].line, strict=False) if one == other][-1]

    find_merge_base = merge_base

    def read_file(self, _commit, path):
        return POLICY.encode() if path == "pawl.toml" else None

    def git(self, command, *arguments):
        if command == "ls-tree":  # of the policy or the baseline file, which no commit changes
            return b""
        if command == "rev-list":  # for where a base was some hours ago
            return b"" if "--" in arguments else arguments[-1].encode()
        assert command == "diff-tree", f"Add `git {command}` to tests/bot/model/contact.py"
        sides = zip(PATHS, *(COMMITS[commit].code for commit in arguments[-2:]), strict=True)
        return "".join(f"{path}\0" for path, before, after in sides if before != after).encode()


async def _offload(function, *arguments):
    return _judge(arguments[-1]) if function is judge else function(*arguments)


def _judge(case):
    """Apply the waivers that the bot passes, as they stand. Whether it should pass them is for the oracle."""
    head, base = COMMITS[case.survey.sides.head].code, COMMITS[case.survey.base].code

    def is_waived(unit, key):
        waiver = case.waivers.get(waiver_key(key))
        if waiver is None:
            return False
        then, base_then = COMMITS[waiver.grant.commit].code, COMMITS[waiver.base or case.survey.base].code
        return getattr(base_then, unit) < getattr(then, unit) >= getattr(head, unit)

    grown = [unit for unit in UNITS if getattr(head, unit) > max(LIMIT, getattr(base, unit))]
    blocking = [unit for unit in grown if not is_waived(unit, unit) and not is_waived(unit, EVERY_FINDING)]
    verdict = "fail" if blocking else "waived" if grown else "pass"
    title = f"{verdict} at {case.survey.sides.head[:7]} {' '.join(blocking)}"
    return Judgement(verdict=verdict, title=title, markdown=title, keys=tuple(map(waiver_key, blocking)))


def _remembering(function):
    answers = {}

    def remembered(*arguments, **options):
        key = repr((arguments, options))
        if key not in answers:
            if len(answers) > _MOST_REMEMBERED:
                answers.clear()
            answers[key] = function(*arguments, **options)
        return answers[key]

    return remembered


@cache
def _plain_fields(model):
    """The fields of a dataclass whose instances hold nothing else, and whose constructor only stores them."""
    computes = hasattr(model, "__post_init__") or hasattr(model, "__slots__")
    caches = any(isinstance(getattr(model, name, None), cached_property) for name in dir(model))
    return None if computes or caches else frozenset(field.name for field in fields(model))


def _quick_replace(old, /, **changes):
    """As `dataclasses.replace`, which would take a seventh of the time."""
    names = _plain_fields(type(old))
    if names is None or not names.issuperset(changes):
        return replace(old, **changes)
    new = object.__new__(type(old))
    vars(new).update(vars(old), **changes)
    return new


def _remembering_idle_kinds(function):
    """No history runs the other kinds or looks at their checks, so their grades depend on the survey alone."""
    answers = {}

    def grades(tally):
        if tally.verb in CHECKS:
            return function(tally)
        key = (tally.verb, id(tally.survey))
        if key not in answers:
            if len(answers) > _MOST_REMEMBERED:
                answers.clear()
            answers[key] = (function(tally), tally.survey)  # which keeps its id from being used again
        return answers[key][0]

    return grades


@contextmanager
def without_git():
    """Histories run inside this. The slowest pure functions are not called twice with the same arguments."""
    stand_ins = {function: _remembering(function) for function in (parse_config, survey, to_markdown, decode)}
    stand_ins[replace] = _quick_replace
    stand_ins[open_mirror] = lambda _: nullcontext(_Repository())
    stand_ins[cosmetic_edits] = lambda *_: frozenset()
    modules = [module for name, module in sys.modules.items() if name.startswith(("pawlbot.bot.", "pawlbot.config."))]
    with ExitStack() as stack:
        stack.enter_context(patch.object(Tally, "grades", _remembering_idle_kinds(Tally.grades)))
        for module, (real, stand_in) in product(modules, stand_ins.items()):
            if getattr(module, real.__name__, None) is real:
                stack.enter_context(patch.object(module, real.__name__, stand_in))
        yield
