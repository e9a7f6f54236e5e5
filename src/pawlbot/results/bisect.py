"""The result of `pawl bisect`. It holds all that a later run needs to resume."""

from typing import Literal

from pawlbot.results.common import Better, Data, Result, Skipped
from pawlbot.results.failure import Failure

Answer = Literal[
    "found",  # `steps` has the cause
    "gradual",  # many commits each added a little
    "unknown",  # it could not tell, and `reason` says why
    "no-difference",  # the bad commit is no worse than the good one
]
Symptom = Literal["metric", "guard", "failure"]


class BisectTarget(Data):
    """What is wrong at the bad commit."""

    symptom: Symptom
    name: str = ""  # of the metric or the guard. For a failure, of a metric that is gone, if any
    better: Better = "lower"
    unit: str = ""
    margin: float = 0.03  # under half of this is no difference
    limit: float | None = None  # the guard's `max` or `min`, if passing that is what broke it

    @property
    def is_yes_or_no(self) -> bool:
        """Whether a run is only good or bad, by no amount."""
        return self.symptom == "failure" or self.limit is not None


class SuspectCommit(Data):
    commit: str
    subject: str = ""
    probability: float = 0.0  # that this commit is a cause


class Setback(Data):
    """One place where the benchmark got worse."""

    # One commit, or neighbours that can't be told apart since those between can't be measured. Oldest first.
    suspects: tuple[SuspectCommit, ...]
    before: str  # the last commit that was measured to be without it
    change: float | None = None  # after / before − 1
    interval: tuple[float, float] | None = None


class ProbePairs(Data):
    """The pairs that were taken of two commits. For a failure, a run is 0 if it passed and 1 if it failed."""

    base: str
    head: str
    base_samples: tuple[float, ...]
    head_samples: tuple[float, ...]


class BisectResult(Result):
    """The verdict is `pass` when the answer is `found` or `gradual`, and otherwise `inconclusive`."""

    kind: Literal["bisect"] = "bisect"
    benchmark: str
    good: str
    bad: str
    answer: Answer
    culprits: tuple[str, ...] = ()  # the suspects of every step, oldest first
    steps: tuple[Setback, ...] = ()
    leads: tuple[SuspectCommit, ...] = ()  # when the answer is unknown: the likeliest commits so far
    reason: str = ""
    resumable: bool = False  # a budget or a signal stopped it, so more runs may give an answer
    target: BisectTarget | None = None
    change: float | None = None  # bad / good − 1
    interval: tuple[float, float] | None = None
    crash: Failure | None = None  # how the bad commit fails, if that is the target
    failure: Failure | None = None  # what stopped the search
    commits: int = 0  # on the first-parent line, after the good one
    unaffected: int = 0  # of those, how many touch nothing that the benchmark depends on
    outside_paths: tuple[str, ...] = ()  # commits that were searched though they touch none of its `paths`
    skipped: tuple[Skipped, ...] = ()  # commits that can't be measured, by id
    runs: int = 0  # commands executed, with warm-ups and the runs of what it resumed
    builds: int = 0  # commits checked out and set up, likewise
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    cancelled: bool = False
    probes: tuple[ProbePairs, ...] = ()
    subject: str = ""  # a digest of both ends, the definition and the harness. Only the same one can be resumed
    machine: str = ""
    metric: str | None = None  # as asked for
    policy: str | None = None  # the commit whose definition ran, if it was given
    own_harness: bool = False  # the good commit can't run the definition's harness, so each commit ran its own
