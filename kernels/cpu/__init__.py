"""What compiles and runs kernels on a CPU: Numba, tile loops and the thread pool."""
