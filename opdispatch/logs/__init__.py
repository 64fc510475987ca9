"""Reading the log of a real chip, and explaining its errors. This imports no torch."""
