"""Adopting and checking an installation: init, setup and doctor."""
