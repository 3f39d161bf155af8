"""The public functions. Each does what one command does."""
