"""Start the server, open a pull request, label it, play the runner, and show what the bot posts."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel

from pawlbot.errors import PawlError
from pawlbot.report.document import printable
from tests.demo.catalogue import fix_the_lookup, merge_three_changes, watched_project
from tests.demo.pulls import made_up_pull, pull_of_last_commit, refactoring_pull
from tests.fake_github.github import FakeGitHub

console = Console(highlight=False, markup=False)


@contextmanager
def serving(github):
    log = github.folder / "server.log"
    env = os.environ | github.server_environment(github.folder / "data") | {"PAWL_LOG_FORMAT": "json"}
    command = [sys.executable, "-P", "-m", "pawlbot", "serve", "--port", "0"]
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as server:
        try:
            github.wait_for(lambda: '"port"' in log.read_text() or server.poll() is not None)
            assert server.poll() is None, "The server did not start."
            port = re.search(r'"port": ?(\d+)', log.read_text())[1]
            github.hooks.url = f"http://127.0.0.1:{port}/webhook"
            yield
        except AssertionError as error:
            raise PawlError(f"{error}\nThe server's log ends:\n{log.read_text()[-3000:]}") from error
        finally:
            server.terminate()


def tell(step):
    console.print(f"\n{printable(step)}", style="bold")


def show(pull, number, check):
    """Wait for the bot's `number`th comment and that check to be final, and print them. Nothing folded is hidden."""

    def settled():
        checks = pull.checks
        return len(pull.bot_comments) >= number and check in checks and all(each.conclusion for each in checks.values())

    pull.github.wait_for(settled)
    frame(pull.bot_comments[number - 1].body, "The bot's comment", f"{check}: {pull.checks[check].conclusion}")


def frame(body, title, subtitle):
    text = re.sub(r"(?s)<!--.*?-->|</?(details|sub)>|</summary>", "", body).replace("<summary>", "▸ ")
    console.print(Panel(Markdown(re.sub(r"</?code>", "`", text)), title=title, subtitle=subtitle))


def be_the_runner(project):
    (run,) = project.github.wait_for(lambda: [run for run in project.dispatches if run.status == "queued"])
    with console.status("Measuring"):
        run.play()


def play_out(pull):
    tell(f"A pull request opens: {pull.title}")
    console.print(printable(pull.body[:500]), style="dim")
    show(pull, 1, "Pawl")

    tell("A maintainer adds the label run-bench. The bot dispatches a workflow, and a runner carries it out.")
    pull.label("run-bench")
    be_the_runner(pull.repo)
    show(pull, 2, "Pawl bench")

    tell("A maintainer comments `/pawl explore pragmas`, to tune the SQLite example.")
    pull.comment("/pawl explore pragmas")
    be_the_runner(pull.repo)
    show(pull, 3, "Pawl explore")


def play_out_refactoring(pull):
    tell(f"In another repository, a refactoring opens: {pull.title}")
    console.print(printable(pull.body), style="dim")
    pull.github.wait_for(lambda: pull.bot_comments)

    tell("A maintainer adds the label run-difftest. The tests pass on both sides, and Pawl records what they ran.")
    pull.label("run-difftest")
    be_the_runner(pull.repo)
    show(pull, 2, "Pawl difftest")

    tell("The review now holds the description against those records.")
    pull.github.wait_for(lambda: "undeclared-effect" in pull.bot_comments[0].body)
    show(pull, 1, "Pawl")


def play_out_regression(project):
    wait_for = project.github.wait_for
    tell("A third repository sets `bot.history.every`. The bot's first run on the default branch sets the mark.")
    wait_for(lambda: project.dispatches)
    pull = merge_three_changes(project)
    be_the_runner(project)

    tell("Three changes were merged with no benchmark. The next run finds the branch slower, and bisects.")
    be_the_runner(project)
    (issue,) = wait_for(lambda: list(project.issues.values()))
    frame(issue.body, "The bot's issue", f"Issue {issue.number}: {issue.state}")
    (blame,) = wait_for(lambda: [each for each in pull.bot_comments if "pawl:regression" in each.body])
    frame(blame.body, "On the pull request that it blames", f"Pull request {pull.number}: {pull.title}")

    tell("A fix is merged.")
    fix_the_lookup(project)
    be_the_runner(project)
    wait_for(lambda: issue.state == "closed")
    frame(issue.comments[-1].body, "On the issue", f"Issue {issue.number}: {issue.state}")


def isolate(scratch):
    """Nothing of the user's own Pawl or GitHub set-up applies, and nothing is left in their cache."""
    for name in list(os.environ):
        if name.startswith(("PAWL_", "GITHUB_", "GH_")) or name.lower().endswith("_proxy") or name == "PYTHONPATH":
            del os.environ[name]
    os.environ["PAWL_CACHE_DIR"] = str(scratch / "cache")
    os.environ["PAWL_DATA_DIR"] = str(scratch / "data")


@click.command()
@click.argument("repo", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(repo):
    """Show the bot at work. Given REPO, its last commit is the pull request."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="pawl-demo-") as scratch, FakeGitHub(Path(scratch)) as github:
        isolate(github.folder)
        try:
            tell("Starting `pawl serve` against a fake GitHub on this machine.")
            with serving(github):
                play_out(pull_of_last_commit(github, repo) if repo else made_up_pull(github))
                if not repo:
                    play_out_refactoring(refactoring_pull(github))
                    play_out_regression(watched_project(github))
        except PawlError as error:
            console.print(f"demo: {error}")
            sys.exit(2)
    tell("Done. To try it on a branch of your own, run `pawl gate` and `pawl review` there.")


if __name__ == "__main__":
    main(prog_name="scripts/demo")
