"""The bot's reads and writes on GitHub. Each write is safe to repeat."""
