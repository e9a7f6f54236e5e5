"""What GitHub reads in a workflow file: triggers, conditions and concurrency, in the forms that Pawl uses."""

import re

_TOKEN = re.compile(r"'[^']*'|github(?:\.\w+)+|&&|\|\||!(?!=)")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}
_FUNCTIONS = {
    "contains": lambda text, part: part in (text or ""),
    "startsWith": lambda text, part: (text or "").startswith(part),
    "false": False,
    "true": True,
}


def starts(text, event):
    """Whether an event is among the workflow's triggers."""
    trigger = re.search(rf"^  {event.name}:.*\n((?:    .*\n)*)", text, re.MULTILINE)
    types = trigger and re.search(r"types: \[(.*)\]", trigger[1])
    return bool(trigger) and (not types or event.action in types[1].split(", "))


def passes(text, event):
    """Whether an event passes the `if` of the workflow's first job. Otherwise its run ends as skipped."""
    condition = re.search(r"^    if: (?:>-)?(.*\n(?:      .*\n)*)", text, re.MULTILINE)
    return not condition or bool(evaluate(condition[1], {"event_name": event.name, "event": event.payload}))


def concurrency(text, context):
    """The workflow's concurrency group (None if it has none), and whether a newcomer cancels the run in progress."""
    block = re.search(r"^concurrency:\n  group: (.*)\n  cancel-in-progress: (.*)", text, re.MULTILINE)
    return (fill(block[1], context), fill(block[2], context).lower() == "true") if block else (None, False)


def job_name(text):
    found = re.search(r"^    name: (.*)", text, re.MULTILINE)
    return found and found[1]


def fill(template, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], context) or ""), template)


def evaluate(expression, context):
    """An expression over the `github` context. As on GitHub, text compares without regard to case."""

    def as_python(found):
        if found[0] in _OPERATORS:
            return _OPERATORS[found[0]]
        if found[0].startswith("'"):
            return repr(found[0][1:-1].lower())
        value = context
        for key in found[0].split(".")[1:]:
            value = (value or {}).get(key)
        return repr(value.lower() if isinstance(value, str) else bool(value) if isinstance(value, dict) else value)

    return eval(f"({_TOKEN.sub(as_python, expression)})", {"__builtins__": {}}, _FUNCTIONS)
