"""DINOv2 and ViT: a frame for each patch of an image, row by row."""

from xbow.extract import pictures
from xbow.extract.interface import Extracted, FileExtractor
from xbow.extract.options import ExtractOptions
from xbow.extract.pretrained import Network


class Patches(FileExtractor):
    medium = "image"

    def __init__(self, options: ExtractOptions, network: Network) -> None:
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        super().__init__(options)
        self.network, self.model = network, network.load("layernorm")
        self.preprocess = network.fetch(AutoImageProcessor, backend="pil")  # the same pixels, with torchvision or not
        self.n_other_tokens = 1 + getattr(network.config, "num_register_tokens", 0)

    def frames(self, path: str, piece: None) -> Extracted:
        image = pictures.read_image(path).convert("RGB")
        pixels = self.preprocess(image, return_tensors="np", input_data_format="channels_first")["pixel_values"]
        return Extracted(self.network.run(self.model, pixels)[self.n_other_tokens :])


EXTRACTOR = Patches
