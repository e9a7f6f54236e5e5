"""The report of `pawl explore --plan`."""

from pawlbot.report.document import Block, Code, Document, Line, Paragraph, Table, counted
from pawlbot.report.explore.parts import edit_line, launch_listing
from pawlbot.results.explore import ExplorePlan


def document(plan: ExplorePlan) -> Document:
    further = {"combination": plan.combinations, "proposal": plan.proposals}
    more = "".join(f" and up to {counted(count, noun)}" for noun, count in further.items() if count)
    size = f"{counted(len(plan.variants), 'variant')}{more}, in {plan.least_runs:,} to {plan.most_runs:,} runs"
    spending = f"{plan.reserved_runs} runs are reserved for the confirmation."
    if plan.screens:
        spending += " The budget is short, so each variant is screened once and the rest goes to the leaders."
    blocks: list[Block] = [
        Table(["Variant", "From", "Launch"], [(Code(v.name), v.source, edit_line(v.edit)) for v in plan.variants]),
        Paragraph(spending),
        Paragraph(("The starting launch of ", Code(plan.bench), ", judged by ", Code(plan.objective), ":")),
        launch_listing(plan.launch, plan.command),
    ]
    footer: list[Line] = ["nothing was run", "what the ledger already answers will be skipped", Code(plan.ledger)]
    return Document(("Explore ", Code(plan.name), f" would try {size}"), blocks, footer)
