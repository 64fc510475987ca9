"""The kernels of the simulated device: each judges a call, computes it on the host, and records both."""
