"""DINOv2 and ViT: a frame for each patch of an image, row by row."""

from typing import Any

import numpy as np

from xbow.core.arrays import Floats
from xbow.extract.options import ExtractOptions
from xbow.extract.pictures import Pictures, around
from xbow.extract.pretrained import Network


class Patches(Pictures):
    def __init__(self, options: ExtractOptions, network: Network) -> None:
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        super().__init__(options)
        self.network = network
        self.model = network.load("layernorm")
        self.preprocess = network.fetch(AutoImageProcessor, backend="pil")  # the same pixels, with torchvision or not
        self.n_other_tokens = 1 + getattr(network.config, "num_register_tokens", 0)

    def patch(self, image: Any, x: float, y: float) -> Any:
        """A patch sees its surroundings, so the next ones are shown too."""
        from PIL import Image

        as_seen = self.preprocess(
            image.convert("RGB"),
            do_rescale=False,
            do_normalize=False,
            return_tensors="np",
            input_data_format="channels_first",
        )
        pixels = np.moveaxis(as_seen["pixel_values"][0], 0, -1).astype(np.uint8)
        return around(Image.fromarray(pixels), x, y, 1.5 * self.network.config.patch_size)

    def features(self, image: Any) -> tuple[Floats, Floats]:
        prepared = self.preprocess(image.convert("RGB"), return_tensors="np", input_data_format="channels_first")
        pixels = prepared["pixel_values"]
        shape = np.array(pixels.shape[-2:]) // self.network.config.patch_size
        centres = (np.indices(shape).reshape(2, -1).T + 0.5) / shape
        return self.network.run(self.model, pixels)[self.n_other_tokens :], centres[:, ::-1].astype(np.float32)


EXTRACTOR = Patches
