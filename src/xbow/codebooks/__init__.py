"""Learning words, terms and runs of words from frames."""
