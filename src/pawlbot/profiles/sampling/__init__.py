"""Profiling Python from inside each process, with nothing installed and no ptrace."""
