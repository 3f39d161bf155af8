"""From recordings, images and texts to frames. kinds.py lists the extractors, and interface.py says what one is."""
