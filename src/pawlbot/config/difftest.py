"""`[difftest]`."""

from pawlbot.config.section import Section


class DifftestConfig(Section):
    pass
