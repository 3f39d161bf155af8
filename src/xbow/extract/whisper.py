"""Whisper's encoder: a frame for every 20 ms, without the padding to 30 s that would be most of the work."""

from typing import Any

from xbow.core.arrays import Floats
from xbow.extract.options import ExtractOptions
from xbow.extract.pretrained import Network
from xbow.extract.speech import Speech

SAMPLES_A_FRAME = 320  # two steps of the spectrogram


class Whisper(Speech):
    def __init__(self, options: ExtractOptions, network: Network) -> None:
        super().__init__(options, network, SAMPLES_A_FRAME)
        network.config.decoder_layers = 0
        self.encoder = network.load("encoder.layer_norm").encoder

    def hidden(self, signal: Floats) -> Floats:
        with self.network.one_thread():
            prepared = self.preprocess(signal, sampling_rate=self.rate, padding="longest", return_tensors="np")
        return self.network.run(self._forward, prepared["input_features"])

    def _forward(self, values: Any) -> Any:
        """The encoder's own forward pass, less its demand for all positions."""
        encoder = self.encoder
        gelu = self.network.torch.nn.functional.gelu
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(values)))).permute(0, 2, 1)
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers:
            hidden = layer(hidden, None)
        return encoder.layer_norm(hidden)


EXTRACTOR = Whisper
