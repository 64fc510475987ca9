"""What users call: `execute`, `prepare`, Tensors and the decorators for their own ops."""
