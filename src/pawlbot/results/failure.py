"""Why a run gave no result."""

from typing import Literal

from pawlbot.results.common import Data

Stage = Literal["checkout", "setup", "gpu", "boot", "server", "warmup", "reset", "run", "result", "guard", "teardown"]
Cause = Literal["change", "environment", "harness"]


class Failure(Data):
    side: str  # "base" or "head"; empty when neither had started
    stage: Stage
    error: str  # its class, such as "exit", "timeout", "signal", "out-of-memory", "bad-result" or "gpu-busy"
    cause: Cause
    message: str
    excerpt: str = ""  # the end of the log, without secrets
    workspace: str = ""
    log: str = ""
