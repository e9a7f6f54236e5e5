"""A result speaks only for what it measured: those names, that code and that base."""

import pytest

from tests.bot.samples import KERNEL, OTHER_KERNEL, POLICY, PROJECT, finish, with_policy
from tests.bot.test_required_runs import benchmark, measure, required


def test_a_pass_does_not_cover_what_the_base_dropped(server_bot):
    bot, start = server_bot, server_bot.repo.head
    bot.repo.push("parent", KERNEL)
    pull = bot.open({"kernels/new.cu": "x\n"}, base="parent")
    measure(bot, pull, benchmark("decode", 0))
    assert required(pull) == "green"
    bot.repo.set_branch("parent", start)
    bot.look(pull)
    assert required(pull) == "waiting"
    measure(bot, pull, benchmark("decode", 0))
    assert required(pull) == "green"


def test_a_pass_does_not_cover_a_probe_that_the_policy_gains(start_bot):
    bot = start_bot("server", with_policy('\n[difftest.probes.cli]\ncommand = "true"\n'))
    pull = bot.open(KERNEL)
    bot.say(pull, "/pawl difftest")
    probes = [{"name": "cli[--help]", "identical": True, "outcome": "identical"}]
    finish(bot, pull, bot.repo.dispatches[-1], probes=probes)
    assert required(pull, "Pawl difftest") == "green"
    bot.repo.push("main", {"pawl.toml": bot.repo.read("pawl.toml") + '\n[difftest.probes.new]\ncommand = "true"\n'})
    pull.merge_base_branch()
    bot.settle()
    assert "new not run" in pull.checks["Pawl difftest"].title


def test_a_pass_in_which_nothing_ran_covers_nothing(server_bot):
    pull = server_bot.open(KERNEL)
    for command in ("/pawl bench", "/pawl bench decode"):
        server_bot.say(pull, command)
        finish(server_bot, pull, server_bot.repo.dispatches[-1], benchmarks=[])
        assert required(pull) == "waiting"


def test_notes_and_unused_paths_are_not_changed_code(server_bot):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", -0.16))
    wider = POLICY.replace('"kernels/**"', '"kernels/**", "unused/**"')
    server_bot.push(pull, {"kernels/README.md": "Notes\n", "pawl.toml": wider, "unused/file": "x\n"})
    measure(server_bot, pull, benchmark("decode", 0))
    assert required(pull) == "red"


@pytest.mark.parametrize(("pattern", "others"), [("prompts/**", {}), ("prompts/*.md", KERNEL)])
def test_a_document_that_is_what_gets_measured_is_changed_code(start_bot, pattern, others):
    bot = start_bot("server", PROJECT | {"pawl.toml": POLICY.replace('"kernels/**"', f'"kernels/**", "{pattern}"')})
    pull = bot.open({"prompts/system.md": "Long\n"} | others)
    measure(bot, pull, benchmark("decode", -0.16))
    bot.push(pull, {"prompts/system.md": "Short\n"})
    measure(bot, pull, benchmark("decode", 0))
    assert required(pull) == "green"


def test_source_in_a_package_called_docs_is_code(start_bot):
    bot = start_bot("server", PROJECT | {"pawl.toml": '[bench.decode]\ncommand = "true"\n'})
    pull = bot.open(dict.fromkeys(["docs/conf.py", "pkg/docs/guide.md", "pkg/docs/plot.svg"], "x = 1\n"))
    assert required(pull) == "green"
    bot.push(pull, {"pkg/docs/loader.py": "x = 1\n"})
    assert required(pull) == "waiting"


def test_an_outgrown_waiver_is_said_first(server_bot):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", -0.06))
    assert "/pawl waive bench:decode REASON" in server_bot.text(pull, "bench")
    server_bot.say(pull, "/pawl waive bench:decode exact now")
    server_bot.push(pull, OTHER_KERNEL)
    measure(server_bot, pull, benchmark("decode", -0.3))
    text = server_bot.text(pull, "bench")
    assert (required(pull), "outgrown" in text[:100], "accepted up to 7.0% worse" in text) == ("red", True, True)
