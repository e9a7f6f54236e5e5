"""GPUs: finding, locking and watching them."""
