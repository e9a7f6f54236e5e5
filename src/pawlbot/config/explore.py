"""`[explore]`."""

from pawlbot.config.section import Section


class Round(Section):
    pass
