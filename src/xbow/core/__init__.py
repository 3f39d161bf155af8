"""The values that travel through xbow, with its settings, errors, limits and progress."""
