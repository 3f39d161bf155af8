"""The usual loop over a whole speech model, which keeps one layer's frames.

python peers_extract.py MODEL LAYER FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import AutoFeatureExtractor, AutoModel

if __name__ == "__main__":
    name, layer, folder = sys.argv[1:]
    preprocess, model = AutoFeatureExtractor.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    model = model.encoder if model.config.is_encoder_decoder else model
    frames = []
    with torch.inference_mode():
        for path in sorted(Path(folder).iterdir()):
            signal, rate = soundfile.read(path, dtype="float32")
            states = model(**preprocess(signal, sampling_rate=rate, return_tensors="pt"), output_hidden_states=True)
            frames.append(states.hidden_states[int(layer)][0, : len(signal) * 50 // rate].numpy())
    np.save("frames.npy", np.vstack(frames))
