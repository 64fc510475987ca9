"""Kernels for NVIDIA GPUs. They are plain Python: compiler.py makes PTX of them, and Numba's simulator runs them."""
