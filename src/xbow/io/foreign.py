"""Formats that xbow does not read as frames, each with the way in."""

import os
import re

from xbow.core.errors import XbowError, advice
from xbow.io.paths import ending

_PICKLE = rb"\x80[\x02-\x05]"
_AS_NPZ = "save its arrays, one for each bag, with numpy.savez"
# The start of such a file or its ending, what it is, and what to do.
_FOREIGN = (
    (rb"\x89HDF", (), "an HDF5 file", f"Open it with h5py and {_AS_NPZ}"),
    (rb"MATLAB \d", (), "a MATLAB file", f"Open it with scipy.io.loadmat and {_AS_NPZ}"),
    (rb"\S+ \x00B[A-Z]{2}", (), "a Kaldi archive", f"Open it with kaldiio.load_ark and {_AS_NPZ}"),
    (rb"\x00...\x00[\x00-\x0f]..[\x00-\x20]", (".htk", ".mfc"), "an HTK file", "Print it as text with HList -r"),
    (rb"PK\x03\x04.{26}[^/]*/data\.pkl", (".pt", ".pth"), "a torch file", f"Open it with torch.load and {_AS_NPZ}"),
    (_PICKLE, (), "a pickle, which xbow never runs", f"Open it in Python and {_AS_NPZ}"),
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", (), "a spreadsheet or a zip archive", "Save it as CSV, or unpack it"),
    (
        rb'.{0,3}F.?i.?l.?e.? .?t.?y.?p.?e.? .?=.? .?".?o.?o',  # in UTF-8 or UTF-16
        (".textgrid",),
        "a file of Praat, such as a TextGrid",
        "In Praat, choose Tabulate > Down to Table, and save that as a tab-separated file",
    ),
    (rb"ARROW1", (), "an Arrow file", "Save it as Parquet"),
    (
        rb"RIFF....WAVE|FORM....AIF|fLaC[\x00\x80]|OggS\x00|ID3[\x02-\x04]|\.snd\x00|NIST_1A\n|\xff[\xfb\xf3\xf2]",
        (),
        "an audio recording",
        f"Say which features to take from it, as in {advice('-features', 'compare')}",
    ),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP",
        (),
        "an image",
        f"Say which features to take from it, as in {advice('-features', 'daisy')}",
    ),
)


def refuse_foreign(start: bytes, origin: str) -> None:
    """Refuse a file that starts with these bytes if it is in a known format that xbow does not read."""
    for pattern, endings, kind, way_in in _FOREIGN:
        if ending(origin) in endings or re.match(pattern, start, re.DOTALL):
            raise XbowError(f"{origin} is {kind}, and no table. {way_in}.")


def refuse_pickle(path: str) -> None:
    """Refuse the file that a k-means model is usually shared as."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        if re.match(_PICKLE, file.read(2)):
            raise XbowError(
                f"{path} is a pickle, which xbow never runs. If you trust it, load it in Python and save its words: "
                'numpy.save("centres.npy", model.cluster_centers_).'
            )
