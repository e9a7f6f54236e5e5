"""Which commit the gate Action takes a waiver label to be for."""

import asyncio
from types import SimpleNamespace

from pawlbot.job.event import GateEvent
from pawlbot.job.waivers import trace_labels


def test_baseline_raise_ends_with_a_new_base_until_it_is_given_again(github):
    repo = github.create_repository(files={"app.py": "print(1)\n"})
    repo.push("parent", {"parent.py": "print(2)\n"})
    pull = repo.open_pull({"app.py": "print(3)\n"}, base="parent")
    origin = SimpleNamespace(api_url=github.api_url, token=repo.actions_token(), repository=repo.full_name)

    def trace():
        return asyncio.run(trace_labels(origin, GateEvent(head=pull.head, number=pull.number), {"baseline-raise"}))

    github.advance(2)
    pull.label("baseline-raise")
    assert trace() == ({"baseline-raise": pull.head}, {})
    pull.retarget("main")
    commits, reasons = trace()
    assert (commits, "base branch changed" in reasons["baseline-raise"]) == ({}, True)
    github.advance(2)  # a label from the same second as the new base might have come before it
    pull.unlabel("baseline-raise")
    pull.label("baseline-raise")
    assert trace() == ({"baseline-raise": pull.head}, {})
