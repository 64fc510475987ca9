"""The time model's data: chip variants, classes of kernels and constants."""
