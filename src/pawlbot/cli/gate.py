import click

from pawlbot.cli.common import (
    base_option,
    finish,
    format_option,
    head_option,
    label_option,
    open_comparison,
    policy_option,
)
from pawlbot.code.change import Change
from pawlbot.gate.run import run_gate


@click.command("gate")
@base_option
@head_option
@click.option("--staged", is_flag=True, help="Judge the staged content, as a pre-commit hook should.")
@policy_option
@label_option
@click.option("--waived-at", metavar="REF", help="Let `baseline-raise` cover only the debt that was there at this ref.")
@format_option("gate")
def command(
    *,
    base: str | None,
    head: str | None,
    staged: bool,
    labels: tuple[str, ...],
    output_format: str,
    **refs: str | None,
) -> None:
    """Fail a change that makes code metrics worse than at its merge base."""
    if staged and head:
        raise click.UsageError("Give --head or --staged, not both.")
    with open_comparison(base, head, refs["policy"], staged=staged) as comparison:
        waived_at = refs["waived_at"] and comparison.repository.resolve(refs["waived_at"])
        result = run_gate(Change(comparison), labels, waived_at)
    finish(result, output_format)
