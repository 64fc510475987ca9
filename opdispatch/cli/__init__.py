"""The command line. docs/cli.md gives its exit statuses."""

from opdispatch.cli.app import main

__all__ = ["main"]
