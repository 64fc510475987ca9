"""Work that is more than a scalar function. Each routine has a NumPy form, and most a compiled one."""
