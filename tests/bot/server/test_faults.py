"""The short fault test. `scripts/benchmarks/server.py faults` runs the full one."""

from tests.support.storm import Storm


def test_every_pull_request_ends_right_under_faults(github, tmp_path, database_url):
    storm = Storm(github, tmp_path, seed=1, database_url=database_url)
    assert storm.run(events=30, pulls=3, kills=1, pause=0.1, patience=180) == []
    assert storm.dropped
    assert any(call.status >= 500 for call in github.calls)
    assert any(delivery.status == 0 for delivery in github.hooks.deliveries)
