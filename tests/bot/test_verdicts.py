"""The comment and the check for the gate and the review."""

import re

import cmarkgfm

from pawlbot.bot.subjects import Subject
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.gate.baseline.file import Place, format_baseline
from tests.bot.samples import DEBT, DOCS, KERNEL, POLICY, PROJECT, function, with_policy


def verdict(pull):
    return pull.checks["Pawl"].conclusion


def annotations(pull):
    return pull.checks.get("Pawl findings", pull.checks["Pawl"]).annotations


def test_one_comment_follows_the_pull_request_and_is_written_only_when_it_changes(bot):
    pull = bot.open(DEBT)
    assert verdict(pull) == "failure"
    assert [(note["path"], note["annotation_level"]) for note in annotations(pull)] == [("app.py", "failure")]
    assert "route" in bot.text(pull)

    pull.push({"app.py": function("route", 2)})
    bot.github.calls.clear()
    bot.settle()
    assert len(bot.github.calls) <= 12
    assert verdict(pull) == "success"
    assert len(pull.bot_comments) == 1
    assert pull.head[:7] in bot.text(pull)

    bot.github.calls.clear()
    bot.look(pull)
    assert not bot.github.writes
    bot.github.calls.clear()
    bot.sweep()
    assert [call.path.rpartition("project/")[2] for call in bot.github.calls] == [
        "pulls",
        "issues/comments",
        f"commits/{pull.head}/{'statuses' if bot.mode == 'serverless' else 'check-runs'}",
        "pulls/1/reviews",
    ]


def test_twenty_quick_pushes_cost_what_one_does(bot):
    pull = bot.open(DOCS)
    for number in range(20):
        pull.push({"README.md": f"Version {number}\n"})
    bot.github.calls.clear()
    bot.settle()
    assert len(bot.github.calls) <= 12
    assert verdict(pull) == "success"


def test_editing_the_description_reviews_again_and_annotations_are_sent_once(bot):
    files = {"app.py": function("route", 1) + "".join(function(f"step{n}", 4) for n in range(60))}
    pull = bot.open(files, body="Adds steps. Updates `kernels/missing_file.py`.")
    assert "kernels/missing_file.py" in bot.text(pull)
    pull.edit(body="Adds steps.")
    bot.settle()
    assert re.search("(?i)fixed", bot.text(pull))
    assert [len(check.annotations) for check in bot.repo.checks if check.annotations] == [50]


def test_a_push_to_the_base_rechecks_only_the_pull_requests_that_it_touches(bot):
    touched, untouched = bot.open({"app.py": function("route", 2)}), bot.open(KERNEL)
    bot.repo.push("main", {"app.py": function("route", 3).replace("return 0", "return 7")})
    bot.settle()
    assert verdict(touched) == "failure"
    assert "conflict" in bot.text(touched)
    assert bot.comment(untouched).edits == 0


def test_open_pull_requests_that_change_the_same_function_are_named(server_bot):
    server_bot.open({"app.py": function("route", 2)})
    pull = server_bot.open({"app.py": function("route", 3)})
    assert "`#1`" in server_bot.text(pull) or "<code>#1</code>" in server_bot.text(pull)


def test_installing_posts_nothing_on_idle_pull_requests_and_a_sweep_repairs_lost_events(bot):
    idle = bot.repo.open_pull(DEBT)
    bot.github.advance(3 * 86_400)
    fresh = bot.repo.open_pull(DOCS)
    bot.lose_events()
    bot.repo.push("main", {"app.py": function("route", 2)})
    bot.settle()
    bot.sweep()
    assert (idle.bot_comments, idle.checks) == ([], {})
    assert verdict(fresh) == "success"


def test_broken_configuration_is_reported_and_its_repair_is_noticed(start_bot, mode):
    bot = start_bot(mode, with_policy("\n[bot]\nlong-livd = []\n"))
    pull = bot.open(DOCS)
    assert verdict(pull) == "failure"
    assert "long-lived" in bot.text(pull)
    assert "long-lived" in bot.say(pull, "/pawl bench decode")
    bot.repo.push("main", {"pawl.toml": POLICY})
    bot.settle()
    assert verdict(pull) == "success"
    pull.push({"pawl.toml": "[gate"})
    bot.sweep()  # it conflicts, so in Actions nothing wakes the bot
    assert verdict(pull) == "failure"
    assert "pawl.toml" in bot.text(pull)


def test_a_stack_takes_policy_from_the_default_branch_unless_its_base_is_long_lived(start_bot):
    bot = start_bot("server", with_policy('\n[bot]\nlong-lived = ["release/*"]\n'))
    lax = {"pawl.toml": POLICY.replace("= 3", "= 30")}
    bot.repo.push("parent", lax)
    bot.repo.push("release/1", lax)
    assert verdict(bot.open(DEBT, base="parent")) == "failure"
    assert verdict(bot.open({"app.py": function("route", 6)}, base="release/1")) == "success"


def test_retargeting_drops_the_green_check_until_the_parent_is_squashed(bot):
    parent = bot.repo.open_pull(DEBT, branch="parent")
    child = bot.open({"app.py": function("route", 5) + function("extra", 1)}, base="parent")
    assert verdict(child) == "success"
    states = []
    if bot.mode == "server":
        bot.github.faults.on("PATCH .*/check-runs/", lambda: states.append(child.checks["Pawl"].status))
    child.retarget("main")
    bot.settle()
    states += [each.status for each in bot.repo.statuses if (each.sha, each.name) == (child.head, "Pawl")][1:-1]
    assert (states, verdict(child)) == (["in_progress"], "failure")

    parent.merge("squash")
    bot.settle()
    assert all(note["title"].find("cyclomatic") < 0 for note in annotations(child))
    assert f"{parent.head[:7]} → {child.head[:7]}" in bot.text(child)


def test_backports_and_release_merges_pay_only_for_their_own_debt(start_bot):
    bot = start_bot("server", with_policy('\n[bot]\nlong-lived = ["release/*"]\n'))
    bot.repo.push("release/1", DOCS)
    bot.repo.push("main", DEBT)
    backport = bot.open(DEBT, base="release/1")
    assert verdict(backport) == "success"
    assert "already merged" in bot.text(backport)
    bot.push(backport, {"app.py": function("route", 6)})
    assert verdict(backport) == "failure"

    big = "".join(f"SETTING_{n} = {n}\n" for n in range(1100))
    bot.repo.push("release/1", {"hotfix.py": function("patch", 7), "settings.py": big})
    release = bot.open(None, branch="release/1")
    assert verdict(release) == "success"


def test_a_release_merge_carries_the_default_branchs_policy_but_not_a_releases(start_bot):
    bot = start_bot(
        "server", with_policy('\n[bot]\nlong-lived = ["release/*"]\n') | {BASELINE_FILE: format_baseline({})}
    )
    policy = bot.repo.read("pawl.toml")

    def debt(name):
        recorded = format_baseline({Place("cyclomatic-complexity", f"{name}.py", name): 9})
        return {f"{name}.py": function(name, 9), BASELINE_FILE: recorded}

    bot.repo.push("release/1", DOCS)
    bot.repo.push("release/2", debt("hotfix"))
    upwards = bot.open(None, branch="release/2")
    assert verdict(upwards) == "success"
    bot.push(upwards, {"pawl.toml": policy.replace("= 3", "= 30")})
    assert verdict(upwards) == "failure"

    bot.repo.push("main", debt("feature") | {"pawl.toml": policy.replace("= 3", "= 4")})
    bot.repo.set_branch("catch-up", bot.repo.head)
    downwards = bot.open(None, branch="catch-up", base="release/1")
    assert verdict(downwards) == "success"
    bot.push(downwards, {"pawl.toml": policy.replace("= 3", "= 5")})
    assert verdict(downwards) == "failure"


def test_a_merge_queue_gets_its_checks_with_the_pull_requests_waivers(bot):
    waived, unwaived = bot.open(DEBT), bot.open({"other.py": function("other", 5)})
    bot.label(waived, "baseline-raise")
    first = waived.enqueue()
    second = unwaived.enqueue(after=first)
    bot.settle()
    assert bot.repo.checks_on(first.head)["Pawl"].conclusion == "success"
    assert bot.repo.checks_on(second.head)["Pawl"].conclusion == "failure"


def test_a_huge_report_fits_and_hostile_text_stays_text(server_bot):
    name = "@maintainer #1 `|<!-- pawl:record v1 00 AAAA --> [x](www.example.org).py"
    pull = server_bot.open({name: "".join(function(f"step_{n}_{'x' * 40}", 4) for n in range(600))})
    body = server_bot.comment(pull).body
    assert len(body) < 65_536
    assert "left out to fit" in body
    unfolded = re.sub(r"<details>.*?</details>", "", body, flags=re.DOTALL)
    assert ("size-exception" in unfolded, unfolded.count("\n- ") < 20) == (True, True)
    outside_code = re.sub(r"<code>.*?</code>", "", cmarkgfm.github_flavored_markdown_to_html(body), flags=re.DOTALL)
    assert "@maintainer" not in outside_code
    links = re.findall(r"<a ([^>]*)>", outside_code)
    assert all(link.startswith(f'href="{pull.repo.html_url}/blob/{pull.head}/') for link in links)
    server_bot.github.calls.clear()
    server_bot.look(pull)
    assert not server_bot.github.writes


def test_a_job_that_keeps_failing_ends_the_check_and_a_later_sweep_recovers(start_bot, mode):
    bot = start_bot(mode, PROJECT)
    pull = bot.repo.open_pull(DOCS)
    bot.github.faults.git_failures = 1
    bot.look(pull, expect_problems=True)
    assert verdict(pull) == "failure"
    assert "/pawl retry" in bot.text(pull)
    bot.github.faults.clear()
    bot.sweep()
    assert verdict(pull) == "success"


def test_a_branch_is_not_excused_by_a_squash_that_was_reverted(server_bot):
    parent = server_bot.repo.open_pull(DEBT, branch="parent")
    child = server_bot.repo.open_pull(DOCS, base="parent")
    parent.merge("squash")
    server_bot.repo.push("main", {"app.py": PROJECT["app.py"]})
    child.retarget("main")
    server_bot.settle()
    assert verdict(child) == "failure"


def test_a_child_that_the_base_has_overtaken_is_judged_from_its_squashed_parent(server_bot):
    padding = "".join(f"VALUE_{n} = {n}\n" for n in range(10))
    server_bot.repo.push("main", {"app.py": padding + function("route", 1)})
    parent = server_bot.repo.open_pull({"app.py": padding + function("route", 5)}, branch="parent")
    child = server_bot.repo.open_pull(DOCS, base="parent")
    server_bot.repo.push("main", {"app.py": "FIRST = 0\n" + padding + function("route", 1)})
    parent.merge("squash")
    child.retarget("main")
    server_bot.settle()
    assert verdict(child) == "success"


def test_a_pull_request_that_cannot_be_fetched_holds_up_no_other(server_bot):
    bot = server_bot
    broken = bot.repo.open_pull({"lost.py": "print('lost')\n"})
    blob = bot.repo.store.git("rev-parse", f"{broken.head}:lost.py")
    (bot.repo.store.path / "objects" / blob[:2] / blob[2:]).unlink()
    bot.lose_events()
    assert bot.open({"fine.py": "print(1)\n"}).checks["Pawl"].conclusion == "success"
    unheard = bot.repo.open_pull({"other.py": "print(2)\n"})
    bot.repo.push("main", {"README.md": "Moved on.\n"})
    bot.work([Subject(source=bot.source, kind="sweep")], expect_problems=True)
    assert unheard.checks["Pawl"].conclusion == "success"


def test_open_pull_requests_past_the_limit_are_listed_as_skipped(server_bot):
    bot = server_bot
    shared = bot.repo.push("shared", DOCS)
    for number in range(100):
        bot.repo.set_branch(f"other-{number}", shared)
        bot.repo.open_pull(None, branch=f"other-{number}")
    bot.lose_events()
    assert "were compared" not in bot.text(bot.open({"app.py": function("route", 2)}))
    bot.tick()
    text = bot.text(bot.open({"app.py": function("route", 3)}))
    assert ("only the 100 most recently updated" in text, "#101" in text) == (True, True)
