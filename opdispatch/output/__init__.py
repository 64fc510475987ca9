"""Files, progress bars and text for people, with nothing of ops or chips in them."""
