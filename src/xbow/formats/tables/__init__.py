"""Tables of frames: their syntax, what their columns are for, and cutting them into blocks."""
