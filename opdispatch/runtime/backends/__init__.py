"""What runs a plan's steps on one kind of machine."""
