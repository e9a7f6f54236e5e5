"""Running untrusted commands: checkouts, process trees, servers and GPUs."""
