"""Getting a record key from `pawl setup`: nothing is lost, and nothing can be forged afterwards."""

from dataclasses import replace

import pytest
from dotenv import dotenv_values

from pawlbot.admin.setup import LABELS
from pawlbot.admin.workflows import ActionSource, workflow_files
from pawlbot.bot.api.comments import Comments
from tests.admin.projects import host_pawl
from tests.bot.harness import hosted_bot
from tests.bot.samples import DEBT, KERNEL, PROJECT, finish, start_run
from tests.support.repo import invoke_pawl

KEY = "PAWL_RECORD_KEY"


@pytest.fixture
def setup(github, tmp_path):
    def setup(**env):
        # PyGithub would pause for a second after creating each.
        github.repositories["acme/project"].labels |= {name: {"color": "ededed", "description": ""} for name in LABELS}
        env |= {"PAWL_GITHUB_API_URL": github.api_url, "GH_TOKEN": github.user_token()}
        outcome = invoke_pawl("setup", "--repo=acme/project", f"--credentials={tmp_path}", cwd=tmp_path, env=env)
        assert outcome.status == 0, outcome.stderr
        return outcome.stdout

    return setup


@pytest.fixture
def bot(github, tmp_path):
    with hosted_bot(
        github, "serverless", tmp_path / "m", PROJECT | workflow_files("serverless", host_pawl(github))
    ) as bot:
        yield bot


def take_key(bot):
    bot.services = replace(bot.services, record_key=bot.repo.secrets[KEY].encode())
    bot.tick()


def test_unsigned_records_outlive_the_key_until_someone_edits_one(bot, setup):
    pull = bot.open(DEBT)
    bot.label(pull, "baseline-raise")
    measured, run = start_run(bot, KERNEL, fork=True)
    assert "Did not create" in setup() and not bot.repo.secrets  # the run's last job would have no key
    finish(bot, measured, run)
    bot.tick()
    bot.github.advance(10)
    assert "Created the secret" in setup()
    take_key(bot)

    async def record_of(pull):
        return (await Comments(bot.services, bot.source).thread(pull.number)).record

    unsigned = bot.comment(pull).body
    assert list(bot._run(record_of(pull)).waivers) == ["baseline-raise"]
    assert bot._run(record_of(measured)).results["bench"].verdict == "pass"
    bot.push(pull, {"README.md": "More\n"})
    assert pull.checks["Pawl"].conclusion == "success" and bot._run(record_of(pull)).waivers
    pull.edit_comment(bot.comment(pull), unsigned, user="developer")
    assert bot._run(record_of(pull)) is None


@pytest.mark.parametrize("holder", ["secrets", "organization_secrets"])
def test_a_key_is_never_replaced(github, setup, holder):
    repo = github.create_repository(files=workflow_files("serverless"))
    github.runner_groups["acme"] = []
    getattr(repo, holder)[KEY] = "theirs"
    assert "already set" in setup()
    assert repo.organization_secrets | repo.secrets == {KEY: "theirs"}


def test_workflows_that_pin_an_earlier_pawl_get_no_key_once_they_have_records(github, setup):
    earlier = github.create_repository("acme/pawl", {"bot/reconcile/action.yml": "name: Pawl bot"})
    repo = github.create_repository(files=workflow_files("serverless", ActionSource("acme/pawl", earlier.head)))
    repo.open_pull({"a.py": ""})
    assert "Upgrade it" in setup() and not repo.secrets


@pytest.mark.parametrize("ending", ["", "\n", "\r\n", f"\n{KEY}=''\n"])
def test_a_servers_key_is_the_secret_that_has_signed_its_records(github, project, setup, tmp_path, ending):
    settings = tmp_path / "pawl.env"
    settings.write_text(f"PAWL_WEBHOOK_SECRET='old secret'{ending}")
    assert "already set" in setup(PAWL_RECORD_KEY="theirs")
    assert "Added" in setup()
    settings.write_text(settings.read_text().replace("old secret", "new secret", 1))
    assert "already set" in setup()
    assert dotenv_values(settings) == {"PAWL_WEBHOOK_SECRET": "new secret", KEY: "old secret"}
    assert not project.secrets
