"""Small recordings and videos, written with PyAV."""

from fractions import Fraction

import av
import numpy as np

FPS = 25


class Pipe:
    """A file in which an encoder cannot go back to state the length."""

    def __init__(self, file):
        self.write = file.write


def noise(seconds, rate=16000, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, round(seconds * rate)).astype(np.float32)


def counting(n_pictures, shape=(48, 64)):
    """Each picture is as bright as its number."""
    return [np.full(shape, number, np.uint8) for number in range(n_pictures)]


def write(target, sound=None, pictures=(), *, codecs=("aac", "libx264"), rate=16000, starts=(0, 0), **more):
    """`starts` are those of the sound and the pictures, and `gap` is a second of the sound that is missing."""
    with av.open(target, "w", format=more.get("format"), options=more.get("options", {})) as container:
        if len(pictures):
            video = container.add_stream(codecs[1], rate=FPS, options={"g": "30", "qmin": "1", "qmax": "2"})
            video.codec_context.height, video.codec_context.width = pictures[0].shape
            video.codec_context.pix_fmt = "rgb24" if codecs[1] == "png" else "yuv420p"
            more.get("prepare", id)(video)
        if sound is not None:
            audio = container.add_stream(codecs[0], rate=rate, layout="mono", options=more.get("quality", {}))
            for second, first in enumerate(range(0, len(sound), rate)):
                frame = av.AudioFrame.from_ndarray(sound[None, first : first + rate], "flt", "mono")
                frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), first + starts[0] * rate
                if second != more.get("gap"):
                    container.mux(audio.encode(frame))
            container.mux(audio.encode())
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.dstack([picture] * 3), "rgb24")
            frame.time_base, frame.pts = Fraction(1, FPS), number + starts[1] * FPS
            container.mux(video.encode(frame))
        if len(pictures):
            container.mux(video.encode())


def write_piped(path, sound, codec, form, **more):
    with open(path, "ab") as file:
        write(Pipe(file), sound, codecs=(codec,), format=form, **more)


def write_without_length(path, seconds):
    """Write a recording whose header has no length, or only that of its start."""
    sound = noise(seconds)
    if path.endswith(".mp3"):  # loud at first, so that the first bit rate suggests a short file
        sound[16000:] = 0
        write_piped(path, sound, "libmp3lame", "mp3", quality={"flags": "+qscale", "global_quality": "118"})
    elif path.endswith(".flac"):
        write_piped(path, sound, "flac", "flac")
    else:
        import soundfile

        for part in np.split(sound, [2 * 16000]):
            soundfile.write("link.ogg", part, 16000)
            with open("link.ogg", "rb") as link, open(path, "ab") as chain:
                chain.write(link.read())
