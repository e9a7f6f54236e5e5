"""The bot's pull request for the baseline file, with native code."""

from pawlbot.code.paths import BASELINE_FILE
from pawlbot.gate.baseline.file import Place, format_baseline, parse_baseline
from tests.bot.samples import POLICY, PROJECT
from tests.gate.test_native import CC, branchy


def overloads(first, second):
    return f"namespace n {{\n{branchy('int f(int x)', first)}{branchy('int f(float y)', second, 'y')}}}\n"


def test_it_records_a_newly_listed_language_and_then_follows_its_debt(start_bot):
    def proposed():
        bot.settle()
        [pull] = [pull for pull in bot.repo.pulls.values() if pull.state == "open"]
        assert pull.checks["Pawl"].conclusion == "success"
        entries = parse_baseline(bot.repo.read(BASELINE_FILE, "pawl/baseline").encode())
        pull.merge()
        return entries

    bot = start_bot("server", PROJECT | {"a.cu": overloads(9, 7), BASELINE_FILE: format_baseline({})})
    bot.repo.push("main", {"pawl.toml": '[gate]\nlanguages = ["python", "cpp"]\n' + POLICY})
    assert proposed() == {Place(CC, "a.cu", "n.f"): 9, Place(CC, "a.cu", "n.f#2"): 7}
    bot.repo.push("main", {"a.cu": "", "b.cuh": overloads(9, 6)})
    assert proposed() == {Place(CC, "b.cuh", "n.f"): 9, Place(CC, "b.cuh", "n.f#2"): 6}
