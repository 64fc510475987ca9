"""Findings, the reports that hold them, and their forms for a terminal and a page. This imports no torch."""
