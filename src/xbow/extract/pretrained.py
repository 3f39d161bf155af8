"""Frames from one layer of a pretrained model: finding it, loading it safely, and running it."""

import glob
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any, NamedTuple

from xbow.core.arrays import Floats, digest
from xbow.core.errors import DeviceMemoryError, XbowError, advice, flag, import_extra
from xbow.extract.interface import BaseExtractor, digest_of_files
from xbow.extract.options import PRETRAINED, ExtractOptions


class Family(NamedTuple):
    module: str  # the file of this package that has its extractor
    types: tuple[str, ...]  # the model types of transformers
    takes_middle_layer: bool = False  # the last layers of speech models keep little but the words


FAMILIES = (
    Family("wav2vec2", ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech-sat"), takes_middle_layer=True),
    Family("whisper", ("whisper",), takes_middle_layer=True),
    Family("patches", ("dinov2", "dinov2_with_registers", "vit")),
    Family("tokens", ("bert", "distilbert", "roberta", "xlm-roberta", "camembert", "electra", "mpnet")),
)
_UNUSED_WEIGHTS = ("masked_spec_embed", "pooler.", "mask_token", "decoder.")
# Apple's MPS is not thread-safe, and on any GPU a pass for each thread would multiply the memory.
_GPU_TURN = threading.Lock()

# Why a model could not be loaded: signs in the error or its causes, and what to say. The first that fits counts.
_REASONS = (
    (
        ("GatedRepo",),
        "it is gated. Accept its terms on its page of the hub, and log in with the command: hf auth login.",
    ),
    (("RevisionNotFound",), "the hub has no such revision of it. After @, give one of its branches, tags or commits."),
    (
        ("RepositoryNotFound", "HFValidationError", "403 ", "404 ", "401 "),
        "there is no such folder, and the hub offers no such model. Check the name, as in hf:openai/whisper-base. "
        "For a private model, log in with the command: hf auth login.",
    ),
    (
        ("LocalEntryNotFound", "OfflineMode", "ConnectError", "couldn't connect"),
        "it is not in the cache, and the hub cannot be reached. Download it elsewhere, and give hf:FOLDER.",
    ),
    (("trust_remote_code",), "it needs code of its own, which xbow never runs. Use a model of a supported type."),
    (
        ("UnpicklingError",),
        "its pytorch_model.bin is damaged or holds more than weights, and xbow runs no code from it. Use another copy.",
    ),
)


class Network:
    """A model up to the wanted layer. The layers above it are neither loaded nor run."""

    def __init__(self, options: ExtractOptions, revision: str | None) -> None:
        self.torch = import_extra("torch", "neural")
        self.transformers = import_extra("transformers", "neural")
        self.title = os.fspath(options.features or "")
        self.source, asked_revision = source_and_revision(self.title)
        self.revision = None if os.path.isdir(self.source) else revision or asked_revision
        self.config = self.fetch(self.transformers.AutoConfig)
        self.family = self._family()
        self.folder = self.source if os.path.isdir(self.source) else self._cached_folder()
        self.revision = None if self.folder == self.source else os.path.basename(self.folder)
        n_layers = self.config.num_hidden_layers
        self.layer = options.layer if options.layer is not None else n_layers // (1 + self.family.takes_middle_layer)
        if self.layer > n_layers:
            raise XbowError(f"{self.title} has {n_layers} layers. Give {flag('-layer')} a number from 0 to {n_layers}.")
        self.is_last_layer = self.layer == n_layers
        self.config.num_hidden_layers = self.layer
        self.device = self._device(options.device)
        self.dtype = getattr(self.torch, options.precision)
        self.n_threads = self.torch.get_num_threads()
        self.checksum = ""  # of the weights, once they are loaded

    def fetch(self, loader: Any, **settings: Any) -> Any:
        """Load a part of the model. Code that comes with a model is never run."""
        try:
            with self._quiet():
                return loader.from_pretrained(self.source, revision=self.revision, trust_remote_code=False, **settings)
        except Exception as error:  # the hub, safetensors and each model have errors of their own
            raise XbowError(f"{self.title}: {_reason(error)}") from error

    def load(self, final_norm: str | None = None) -> Any:
        """Return the model. `final_norm` names the module that only the last layer's output goes through."""
        # For a pytorch_model.bin, transformers would ask the hub to convert it, and wait for that at the exit.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        settings = {"weights_only": True, "dtype": self.torch.float32, "output_loading_info": True}
        model, report = self.fetch(self.transformers.AutoModel, config=self.config, **settings)
        if lacking := sorted(key for key in report["missing_keys"] if _is_run(key)):
            raise XbowError(f"{self.title} has no weights for {lacking[0]}, which would be random. Use another model.")
        if final_norm and not self.is_last_layer:
            model.set_submodule(final_norm, self.torch.nn.Identity())
        self.checksum = _checksum(model)
        with self._on_device():
            return model.eval().to(self.device, self.dtype)

    def run(self, forward: Callable[..., Any], values: Any) -> Floats:
        """Return the frames of one input, which is never padded or batched: its neighbours cannot change them."""
        with self.one_thread(), self._on_device(), self.torch.inference_mode():
            tensor = self.torch.as_tensor(values)
            output = forward(tensor.to(self.device, self.dtype if tensor.is_floating_point() else None))
            return getattr(output, "last_hidden_state", output)[0].float().cpu().numpy()

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        """On a CPU, each of xbow's threads has a file of its own, which is faster than torch's threads on one."""
        self.torch.get_num_threads()  # a thread's first call takes over the count that any thread has set last
        self.torch.set_num_threads(1)
        try:
            yield
        finally:
            self.torch.set_num_threads(self.n_threads)

    def describe(self, extractor: BaseExtractor) -> None:
        files = sorted(glob.glob(os.path.join(glob.escape(self.folder), "*.safetensors")))
        extractor.settled = {
            "layer": int(self.layer),
            "revision": self.revision,
            "checksum": self.checksum,
            "digest": digest_of_files(files),
        }
        extractor.headings = [f"hidden_{number}" for number in range(self.config.hidden_size)]

    def _family(self) -> Family:
        for family in FAMILIES:
            if self.config.model_type in family.types:
                return family
        known = ", ".join(kind for family in FAMILIES for kind in family.types)
        raise XbowError(
            f"{self.title} is a model of the unsupported type {self.config.model_type}. Use one of: {known}."
        )

    def _cached_folder(self) -> str:
        """The cache keeps each revision's files in a folder that is named after its commit."""
        path = self.transformers.utils.cached_file(
            self.source, "config.json", revision=self.revision, local_files_only=True
        )
        return os.path.dirname(path)

    def _device(self, name: str | None) -> Any:
        accelerator = self.torch.accelerator
        name = name or (str(accelerator.current_accelerator()) if accelerator.is_available() else "cpu")
        try:
            device = self.torch.device(name)
            ones = self.torch.ones(2, 2).to(device)
            (ones @ ones + ones).cpu()  # a GPU that this torch was not built for takes data, but runs no kernel
        except (RuntimeError, AssertionError, ImportError) as error:
            raise XbowError(
                f"torch cannot use the device {name!r} ({_first_line(error)}). Give {advice('-device', 'cpu')}."
            ) from error
        return device

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        try:
            with nullcontext() if self.device.type == "cpu" else _GPU_TURN:
                yield
        except RuntimeError as error:
            if "out of memory" not in str(error):  # only some of torch's devices raise its OutOfMemoryError
                raise
            raise DeviceMemoryError(
                f"{self.title} ran out of memory on the device {self.device}. End other programs that use it, take a "
                f"lower {flag('-layer')} or a smaller model, or give {advice('-device', 'cpu')}."
            ) from error

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        """transformers would list every weight of the layers that are left out."""
        logging = self.transformers.logging
        verbosity = logging.get_verbosity()
        has_bars = logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if has_bars:
                logging.enable_progress_bar()


def load(options: ExtractOptions, revision: str | None) -> BaseExtractor:
    network = Network(options, revision)
    extractor = import_module(f"{__package__}.{network.family.module}").EXTRACTOR(options, network)
    network.describe(extractor)
    return extractor


def source_and_revision(title: str) -> tuple[str, str | None]:
    """Take hf:NAME@REVISION apart. A folder may have an @ in its own name."""
    source = os.path.expanduser(title.removeprefix(PRETRAINED))
    if os.path.isdir(source):
        return source, None
    name, _, revision = source.partition("@")
    if os.path.isdir(name):
        raise XbowError(f"{title}: {name} is a folder, and only a model on the hub has revisions. Leave out the @.")
    return name, revision or None


def _is_run(key: str) -> bool:
    return not any(part in key for part in _UNUSED_WEIGHTS)


def _checksum(model: Any) -> str:
    """Digest the values of the weights that are run. Their names and order vary with the version of transformers."""
    tensors = (tensor for key, tensor in model.state_dict().items() if _is_run(key) and tensor.is_floating_point())
    return digest(sorted(digest([tensor.numpy()]) for tensor in tensors))


def _reason(error: BaseException) -> str:
    """Say in one sentence why a model could not be loaded."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    text = " ".join(f"{type(cause).__name__} {cause}" for cause in causes)
    for signs, reason in _REASONS:
        if any(sign in text for sign in signs):
            return reason
    return f"it cannot be loaded ({_first_line(error)}). Give the name or the folder of a whole model."


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".")
