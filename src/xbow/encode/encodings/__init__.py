"""The encodings: what frames add to their bag, given their words. core/encodings.py lists them."""
