"""Where Pawl keeps its own files on this machine."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`PAWL_CACHE_DIR`, or the user's cache folder. Everything in it can be deleted between runs."""
    if chosen := os.environ.get("PAWL_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()

    from platformdirs import user_cache_path

    return user_cache_path("pawl")


def data_folder() -> Path:
    """`PAWL_DATA_DIR`, or the user's data folder, for what would cost much to measure again."""
    if chosen := os.environ.get("PAWL_DATA_DIR"):
        return Path(chosen).expanduser().absolute()

    from platformdirs import user_data_path

    return user_data_path("pawl")
