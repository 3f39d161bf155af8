"""From frames and a model to bags."""
