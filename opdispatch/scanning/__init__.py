"""Reading source without running it: what must change for the chip, and the safe rewrites. See docs/scan.md."""
