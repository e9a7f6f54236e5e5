"""Two refactors that claim no observable change, from the label to the review's verdict."""

import pytest

from tests.bot.harness import hosted_bot

LEDGER = """
    import json
    import time


    def reject(state, name, reason):
        if reason == "timeout":
            state["retry"].append(name)
        state["rejected"].append({"name": name, "at": time.time()})


    def save(reason):
        state = {"rejected": [], "losers": [{"name": "slow"}], "retry": []}
        for name in "abc":
            reject(state, name, reason)
        with open("state.json", "w") as file:
            json.dump(state, file)
    """
TESTS = "import ledger\n\n\ndef test_save():\n    ledger.save('crash')\n"
CLAIM = "Simplify `reject`. This is a pure refactor, with no observable change."


def probe(reason):
    command = f"python -c \"import ledger; ledger.save('{reason}')\""
    return f"[difftest.probes.{reason}]\ncommand = '''{command}'''\nfiles = ['state.json']\n"


@pytest.fixture
def start(github, tmp_path):
    def files(settings):
        return {"ledger.py": LEDGER, "tests/test_ledger.py": TESTS, "pawl.toml": settings + probe("crash")}

    return lambda mode, settings="": hosted_bot(github, mode, tmp_path / "mirrors", files(settings))


def run_difftest(bot, pull):
    bot.repo.dispatches[-1].play()
    bot.hear_of_runs(pull)
    return bot.text(pull, "difftest")


def test_a_dropped_behaviour_is_named_as_unexecuted_and_then_caught_by_a_probe(start):
    dropped = '        if reason == "timeout":\n            state["retry"].append(name)\n'
    with start("server") as bot:
        pull = bot.open({"ledger.py": LEDGER.replace(dropped, "")}, body=CLAIM)
        assert not bot.repo.dispatches
        bot.label(pull, "run-difftest")
        report = run_difftest(bot, pull)
        assert "no new failure in 1 test; 1 scenario, identical, over 50% of the changed lines" in report
        assert "/ledger.py?plain=1#L7) | `reject` |  | 7 |" in report
        assert pull.checks["Pawl"].conclusion == pull.checks["Pawl difftest"].conclusion == "success"

        head = bot.push(pull, {"pawl.toml": probe("crash") + probe("timeout")})
        bot.say(pull, f"/pawl difftest timeout {head}")
        report = run_difftest(bot, pull)
        assert "1 of 1 scenario differs" in report
        assert '| top level | `retry` | `["a", "b", "c"]` | `[]` |' in report
        assert "undeclared-effect" in bot.text(pull)
        assert pull.checks["Pawl"].conclusion == "failure"


def test_rows_that_gain_fields_contradict_the_description(start):
    grown = LEDGER.replace('"at": time.time()', '"at": time.time(), "stage": reason, "workspace": None')
    with start("serverless", "[difftest]\ncoverage = false\ntests.enabled = false\n") as bot:
        pull = bot.open({"ledger.py": grown}, body=CLAIM)
        assert pull.checks["Pawl"].conclusion == "success"
        bot.label(pull, "run-difftest")
        report = run_difftest(bot, pull)
        assert "`rejected` rows gain `stage` and `workspace`: 3 rows" in report
        assert "`losers` and `retry` unchanged" in report
        review = bot.text(pull)
        assert "undeclared-effect" in review
        assert "`stage`" in review
        assert pull.checks["Pawl"].conclusion == "failure"
