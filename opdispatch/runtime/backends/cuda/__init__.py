"""The CUDA back end. Only driver.py needs a GPU, and simulator.py can stand in for it."""
