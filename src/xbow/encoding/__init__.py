"""The steps from frames to bags. step.py says what a step is, and pipeline.py puts those of one stream together."""
