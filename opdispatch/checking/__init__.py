"""Checking PyTorch code against a chip, in this process or in others. This imports no torch."""
