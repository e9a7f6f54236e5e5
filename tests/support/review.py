"""Running `pawl review`, and source text for its tests."""


def review(repo, description=None, *options):
    """The JSON result, after checking that the exit status agrees with it."""
    given = () if description is None else ("--description", "-")
    outcome = repo.pawl(
        "review", "--base", "main", "--head", "HEAD", "--format", "json", *given, *options, stdin=description
    )
    assert outcome.status == any(finding["blocking"] for finding in outcome.json.get("findings", ())), outcome.stderr
    return outcome.json


def found(result):
    return [(finding["rule"], finding["subject"], finding["blocking"]) for finding in result["findings"]]


def land_on_main(repo, files, message="Change"):
    """Move the base branch on, under the change."""
    repo.switch("main")
    commit = repo.commit(files, message)
    repo.switch("change")
    return commit


def numbered_lines(count, name="value"):
    return "".join(f"{name}_{number} = {number}\n" for number in range(count))
