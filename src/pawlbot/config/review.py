"""`[review]`."""

from pawlbot.config.section import Section


class ReviewConfig(Section):
    pass
