"""A reader for each profiler's files. An error's message follows the file's name: "it is cut short"."""
