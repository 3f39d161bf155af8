"""From recordings, images and texts to frames, and the word vectors that texts need for it."""
