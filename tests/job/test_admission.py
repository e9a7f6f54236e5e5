from pawlbot.job import admission
from pawlbot.job.workflow import Origin
from tests.job.projects import dispatch, measured_project


def test_a_twin_is_found_though_the_listing_lags(github, monkeypatch):
    pull = measured_project(github).open_pull({"notes": "x"})
    origin = Origin(pull.repo.full_name, github.url, github.api_url, pull.repo.actions_token())
    monkeypatch.setattr(admission, "sleep", github.advance)
    github.faults.run_lag = 30
    first = dispatch(pull, nonce="twice")
    first.finish()
    assert admission.earlier_twin(origin, first.repeat_dispatch().id, "twice") == first.id
    assert admission.earlier_twin(origin, first.id, "twice") is None
    github.faults.run_lag = 3600
    assert admission.earlier_twin(origin, dispatch(pull, nonce="once").id, "once") is None
