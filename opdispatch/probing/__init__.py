"""Testing the facts on a real chip: the script that is run there, and the overlay made of what it saw."""
