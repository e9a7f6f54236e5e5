"""`conflict`, `overlap`, `open-overlap`, and what one review remembers of the last."""

from pawlbot.report.render import render
from pawlbot.results.common import GivenWaiver, to_json
from pawlbot.results.loading import parse
from pawlbot.results.review import Memory
from pawlbot.review.request import OpenPullRequest
from tests.support.review import found, land_on_main, review


def steps(first=1, last=1, other=1):
    middle = "    b = 2\n    c = 3\n    d = 4\n"
    return {"app.py": f"def run():\n    a = {first}\n{middle}    return {last}\n\n\ndef other():\n    return {other}\n"}


def test_a_conflict_in_any_language_names_what_would_be_undone(repo):
    repo.change({"my kernel.cu": "a\n", ".gitattributes": "* merge=union\n"}, {"my kernel.cu": "b\n"})
    repo.branch("theirs", "main")
    repo.commit({"my kernel.cu": "c\n"})
    repo.switch("main")
    repo.git("merge", "--no-ff", "theirs", "-m", "Merge pull request #7 from contributor/theirs")
    merge = repo.git("rev-parse", "HEAD")
    land_on_main(repo, {"unrelated.txt": "x\n"}, "Unrelated (#8)")
    [finding] = review(repo)["findings"]
    assert (finding["rule"], finding["path"], finding["blocking"]) == ("conflict", "my kernel.cu", True)
    assert f"undo #7 ({merge[:7]})." in finding["impact"]


def test_deleting_a_file_that_the_base_edited_conflicts(repo):
    repo.change(steps(), {"app.py": None})
    land_on_main(repo, steps(first=2))
    [finding] = review(repo)["findings"]
    assert "Both sides changed `run`." in finding["problem"]


def test_a_clean_merge_of_one_function_is_a_note(repo):
    repo.change(steps(), steps(first=2))
    land_on_main(repo, steps(other=2))
    assert found(review(repo)) == []
    land_on_main(repo, steps(last=2, other=2))
    assert found(review(repo)) == [("overlap", "run", False)]
    land_on_main(repo, {"pawl.toml": '[rules]\noverlap = "block"\n'})
    assert found(review(repo)) == [("overlap", "run", True)]


def test_the_same_edit_on_both_sides_is_no_overlap(repo):
    repo.change(steps(), steps(first=2))
    land_on_main(repo, steps(first=2), "The same")
    assert found(review(repo)) == []


def test_open_pull_requests_on_the_same_function_share_one_finding(repo, review_as_bot):
    ours = repo.change(steps(), steps(first=2))
    main, others = repo.git("rev-parse", "main"), []
    for number, (start, files) in enumerate([(main, steps(last=2)), (main, steps(other=2)), (ours, steps(2, 3))], 1):
        repo.branch(f"other-{number}", start)
        others.append(OpenPullRequest(number, repo.commit(files), main))
    repo.switch("change")
    result = review_as_bot(description="", open_pull_requests=[*others, OpenPullRequest(4, "f" * 40, main)])
    [finding] = result.findings
    assert (finding.rule, finding.blocking) == ("open-overlap", False)
    assert finding.problem.endswith(": #1 (`run`).")
    assert "#4" in result.skipped[0].reason


def test_a_later_review_says_what_is_fixed_holds_and_is_new(repo, review_as_bot):
    repo.change(steps(), steps(first=2))
    first = review_as_bot(description="Adds `ghost_one`. Adds `ghost_two`.")
    stored = parse(Memory, to_json(first.memory), "the record")
    edited = "Now moved down.\n\nAdds `ghost_two`. Adds `ghost_three`."
    second = review_as_bot(description=edited, memory=stored)
    assert first.progress is None
    assert [entry.subject for entry in second.progress.fixed] == ["ghost_one"]
    assert (second.progress.holding, second.progress.new) == ((first.findings[1].key,), (second.findings[1].key,))
    assert "1 fixed, 1 left, 1 new" in render(second, "markdown")
    assert review_as_bot(description=edited, memory=second.memory) == second


def test_merging_the_base_leaves_the_change_identical_and_moving_a_line_does_not(repo, review_as_bot):
    text = steps()["app.py"]
    repo.change(steps(), {"app.py": text.replace("    b = 2\n", "    log()\n    b = 2\n")})
    first = review_as_bot()
    land_on_main(repo, {"app.py": "import os\n\n" + steps(other=2)["app.py"]})
    repo.git("merge", "main", "--no-edit")
    merged = review_as_bot(memory=first.memory)
    assert "The change itself is identical" in render(merged, "text")
    repo.commit(
        {"app.py": (repo.path / "app.py").read_text().replace("    log()\n    b = 2\n", "    b = 2\n    log()\n")}
    )
    assert not review_as_bot(memory=merged.memory).progress.same_change


def test_a_finding_is_waived_by_its_key(repo, review_as_bot):
    repo.change(steps(), steps(first=2))
    keys = [finding.key for finding in review_as_bot(description="Adds `ghost_one` and `ghost_two`.").findings]
    waivers = [GivenWaiver(name=key) for key in keys]
    one, both = (review_as_bot(*waivers[:n], description="Adds `ghost_one` and `ghost_two`.") for n in (1, 2))
    assert (one.verdict, both.verdict) == ("fail", "waived")
    assert [(finding.blocking, finding.waived) for finding in one.findings] == [(True, False), (False, True)]
