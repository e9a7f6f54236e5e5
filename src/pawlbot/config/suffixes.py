"""The suffixes of C, C++, CUDA and HIP."""

C_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".cppm", ".ixx", ".cu", ".hip")
C_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inl", ".ipp", ".tpp", ".tcc", ".cuinl", ".inc")
