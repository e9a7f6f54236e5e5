"""Everything that the bot says, as report documents."""
