"""What each key means, read from the string under its declaration.

Pydantic can read those strings too, but would then parse the source whenever it validates a configuration.
"""

import inspect
import re

_DESCRIBED_FIELD = re.compile(r'^    (\w+): [^\n]*\n    """(.*?)"""', re.MULTILINE | re.DOTALL)


def descriptions_of(section: type) -> dict[str, str]:
    """By field name. A field without its own has that of a base class, or of the class in `described_like`."""
    owners = getattr(section, "described_like", section).__mro__
    ours = [owner for owner in reversed(owners) if owner.__module__.startswith("pawlbot.")]
    found = (pair for owner in ours for pair in _DESCRIBED_FIELD.findall(inspect.getsource(owner)))
    return {name: " ".join(text.split()) for name, text in found}
