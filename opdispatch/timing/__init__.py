"""How long a launch would take on the chip. docs/estimates.md explains the model."""
