"""Running analyses in other processes, within limits on time and memory."""
