"""A copy of Pawl on the fake GitHub, for workflows to name."""

from pathlib import Path

from pawlbot.admin.workflows import ActionSource

ROOT = Path(__file__).parents[2]


def host_pawl(github, name="acme/pawl", **options):
    actions = [ROOT / "gate/action.yml", *ROOT.glob("bot/*/action.yml")]
    files = {str(path.relative_to(ROOT)): path.read_bytes() for path in actions}
    return ActionSource(name, github.create_repository(name, files, installed=False, **options).head)
