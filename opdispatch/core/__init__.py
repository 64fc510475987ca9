"""The words that every layer shares: errors, dtypes, layouts, tensor specs and launches."""
