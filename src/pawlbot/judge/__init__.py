"""A pull request's verdict, the same for the command, the Action and the bot."""
