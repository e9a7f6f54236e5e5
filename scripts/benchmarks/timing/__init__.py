"""What `speed.py` runs: a module for each topic, over one way to measure and one to print."""
