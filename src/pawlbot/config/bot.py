"""`[bot]`."""

from pawlbot.config.section import Section


class BotConfig(Section):
    pass
