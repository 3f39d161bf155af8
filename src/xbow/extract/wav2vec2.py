"""The wav2vec 2.0 family, which includes HuBERT and WavLM: a frame for every 20 ms."""

import math

from xbow.core.arrays import Floats
from xbow.extract.options import ExtractOptions
from xbow.extract.pretrained import Network
from xbow.extract.speech import Speech


class Wav2Vec2(Speech):
    def __init__(self, options: ExtractOptions, network: Network) -> None:
        super().__init__(options, network, math.prod(network.config.conv_stride))
        network.config.add_adapter = False  # it would follow the last layer, at another frame rate
        is_normed_last = getattr(network.config, "do_stable_layer_norm", False)
        self.model = network.load("encoder.layer_norm" if is_normed_last else None)

    def hidden(self, signal: Floats) -> Floats:
        values = self.preprocess(signal, sampling_rate=self.rate, return_tensors="np")["input_values"]
        return self.network.run(self.model, values)


EXTRACTOR = Wav2Vec2
