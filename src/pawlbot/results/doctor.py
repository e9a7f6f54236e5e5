"""What `pawl doctor` found."""

from typing import Literal

from pawlbot.results.common import Data, Result

Topic = Literal["configuration", "workflows", "permissions", "labels", "runners", "forks"]


class Diagnosis(Data):
    topic: Topic
    status: Literal["ok", "fault", "unchecked", "advice"]  # with advice Pawl works, but less well
    finding: str
    fix: str = ""


class DoctorResult(Result):
    kind: Literal["doctor"] = "doctor"
    checks: tuple[Diagnosis, ...]
