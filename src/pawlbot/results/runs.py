"""What the bot and a runner job say to each other: one request and one artifact, for every kind of run."""

from typing import Literal

from pawlbot.results.common import Data

Verb = Literal["bench", "explore", "difftest"]

DEFAULT_BRANCH_NUMBER = 0  # in place of a pull request's, for a run of the history
RUN_WORKFLOW = "pawl-run.yml"
ARTIFACT_NAME = "pawl-result"
REQUEST_FILE = "request.json"  # the RunRequest that the job carried out
RESULT_FILE = "result.json"  # a result of the request's kind, or an error result
LEDGER_FILE = "ledger.jsonl"
HTML_FILE = "report.html"


class RunRequest(Data):
    """The run workflow's `request` input. Its other inputs are `runner` (JSON labels) and `timeout-minutes`."""

    schema: Literal[1] = 1
    verb: Verb
    nonce: str
    pull_request: int  # or DEFAULT_BRANCH_NUMBER, and then all three commits are the tip
    base: str  # the merge base
    head: str  # the approved commit
    policy: str
    names: tuple[str, ...] = ()  # none means every one that the change affects
    labels: tuple[str, ...] = ()  # waivers in force, such as baseline-raise
    resume_from: int | None = None  # the workflow run whose artifact holds the ledger or the result to add to
    briefing: str = ""  # a packed `Briefing`. The bot adds it as it dispatches, and remembers the request without it
