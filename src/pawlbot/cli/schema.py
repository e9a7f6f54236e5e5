import json

import click

from pawlbot.config.validation import config_schema


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of pawl.toml, for an editor to complete and check it."""
    click.echo(json.dumps(config_schema(), indent=2))
