"""From paths and Python objects to a corpus of frames, to labels and to bags."""
