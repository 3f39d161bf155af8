"""Writing bags and frames."""
