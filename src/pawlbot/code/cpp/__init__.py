"""C, C++, CUDA and HIP, read as one language."""
