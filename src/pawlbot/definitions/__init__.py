"""Whose configuration runs, and what a change affects. The bot and the job both decide it here."""
