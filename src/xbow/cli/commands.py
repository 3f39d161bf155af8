"""The commands. Each calls one function and prints its result, and its docstring is its help."""

from typing import Any

import click

import xbow
from xbow.api import options as declared
from xbow.cli.command import Command, uses_standard_output
from xbow.core.errors import XbowError


def bag(**options: Any) -> None:
    """Turn frames of audio, visual and text features into bag-of-words vectors.

    An option shown with ,... takes a value for each numeric codebook, and its last value repeats.

    Other commands, each with its own -h: xbow sweep, score, predict, compare, inspect, extract, embed and harmonium.
    """
    xbow.bag(with_bags=False, **options)


def sweep(**options: Any) -> None:
    """Learn from -i at every point of a grid of sizes and assignments, and encode each partition.

    Each point gets a folder such as size500_a10, with the codebook and a file of bags for each partition. They equal
    what single commands write, but every input is parsed once and the searches are shared.
    """
    points = xbow.sweep(**options)
    if points[0].score:
        click.echo(points)


def score(**options: Any) -> None:
    """Say how well a linear model predicts the labels, from frames with -i or from bags with -train.

    With -i, every step is learned inside each fold. Without an option on scaling, words, encoding or weighting, the
    bags are made by the default recipe, which is that of -auto. Classes get accuracy, unweighted average recall (UAR)
    and the confusion matrix, and numbers the concordance correlation (CCC).
    """
    click.echo(xbow.score(with_model=False, **options), err=uses_standard_output(options))


def predict(**options: Any) -> None:
    """Predict the labels of new frames, recordings, images or texts with a model that xbow score -B has saved.

    With labels, print the same report as xbow score. Input that is unlike the training data is refused.
    """
    from xbow.api.predict import predicted

    if not options.keys() & {"output", "json", "labels", "label_from_folder", "plot"}:
        raise XbowError("-o is missing. Give it, or -l for a score, or -h for help.")
    if score := predicted(declared.PredictOptions.of(options))[1]:
        click.echo(score, err=uses_standard_output(options))
    elif not options.keys() & {"output", "plot"}:
        raise XbowError("There are no labels to score by. Give them with -l, or -o for the predictions.")


def compare(**options: Any) -> None:
    """Compare systems by their predictions for the same bags, and fuse them.

    The table has each system's measures with their intervals, and its difference from the best with a paired test.
    Its last row is the late fusion of all, with equal weights.
    """
    click.echo(xbow.compare(**options), err=uses_standard_output(options))


def inspect(**options: Any) -> None:
    """Say in plain words what a codebook file holds.

    With -i, also measure how those frames use the words, which words they never use, and the quantisation error.
    Each word's nearest frames are listed, and can be drawn as patches of images or written as excerpts of sound.
    """
    click.echo(xbow.inspect(**options), err=uses_standard_output(options))


def extract(**options: Any) -> None:
    """Turn recordings, images or texts into frames, which xbow -i reads without options.

    A file's frames are named by its path from the folder. Recordings need the audio extra, images the image extra, and
    pretrained models the neural extra.
    """
    from xbow.api.extract import write_frames

    write_frames(**options)


def embed(**options: Any) -> None:
    """Train continuous bag-of-words (CBOW) vectors, with which -features turns texts into frames.

    Needs the text extra. Threads update the vectors in no fixed order, so only a run with -threads 1 is repeatable.
    """
    from xbow.api.embed import embed

    embed(**options)


def harmonium(**options: Any) -> None:
    """Fuse several views of the same samples into a few hidden units, with a max-margin harmonium.

    The units are trained together with a large-margin classifier (Chen, Zhu and Xing, NIPS 2010). Views are files of
    bags, matched by name. The accuracy is printed for the samples that have a label.
    """
    if not (options.keys() & {"output", "save_to", "json", "settings", "codebook"}):
        raise XbowError("This run would write nothing. Give -o for the hidden units or -B for the model.")
    fusion = xbow.fuse(**options)
    if fusion.measures:
        click.echo(fusion, err=uses_standard_output(options))
    elif not (options.keys() & {"output", "save_to"}):
        raise XbowError("There is no accuracy without labels in the samples and in the model. Give -o.")


COMMANDS = {
    "bag": Command(
        bag,
        declared.BagOptions,
        """
        xbow -i llds.arff -o bow.arff -size 500 -a 5
        xbow -i train.csv -l labels.csv -standardizeInput -log -B book -o train.arff
        xbow -i test.csv -b book -o test.arff
        xbow -i 'openface/*.csv' -use 'AU*_r' -t 4 0.1 -size 100 -o 'bags/{stem}.csv' -writeTimeStamp
        xbow -i tweets.csv -label sentiment -nGram 2 -minTermFreq 5 -o tweets.libsvm
        xbow -t 4 0.1 -o train.parquet -stream audio -i lld/ -size 100 -stream words -i transcripts/
        """,
    ),
    "sweep": Command(
        sweep,
        declared.SweepOptions,
        """
        xbow sweep -i train.csv -apply devel.csv test.csv -sizes 125,250,500 -assignments 10,20,50 -o grid
        xbow sweep -i train.csv -apply devel.csv -l labels.csv -sizes 125,250,500 -log -o grid -score
        """,
        needed="output",
    ),
    "score": Command(
        score,
        declared.ScoreOptions,
        """
        xbow score -i recordings/ -features compare -labelFromFolder -folds 10 -B model
        xbow score -i recordings/ -features hf:openai/whisper-base -l labels.csv -folds 10 -o predictions.csv
        xbow score -i frames.parquet -l labels.csv -label emotion -groups speaker -folds 10 -size 100 -log
        xbow score -i train.csv -test test.csv -l labels.csv -sizes 50,200 -o predictions.csv
        xbow score -i train.csv -devel devel.csv -test test.csv -l labels.csv -sizes 50,200
        xbow score -train train.arff -test test.arff -json scores.json
        """,
    ),
    "predict": Command(
        predict,
        declared.PredictOptions,
        """
        xbow predict -b model -i new.parquet -o predictions.csv
        xbow predict -b model -i new.wav -o -
        xbow predict -b model -i other_corpus/ -l labels.csv
        xbow predict -b model -i long.wav -t 2 0.1 -plot long.png
        """,
    ),
    "compare": Command(
        compare,
        declared.CompareOptions,
        """
        xbow compare mfcc.csv compare.csv whisper.csv
        xbow compare audio.csv text.csv -table results.tex -plot results.pdf -o fused.csv
        """,
        leading="-i",
    ),
    "inspect": Command(
        inspect,
        declared.InspectOptions,
        """
        xbow inspect book
        xbow inspect book -i test.csv -plot book.png
        xbow inspect model -i recordings/ -excerpts words/
        """,
        needed="codebook",
        leading="-b",
    ),
    "extract": Command(
        extract,
        declared.ExtractingOptions,
        """
        xbow extract -i recordings -features compare -o frames.parquet
        xbow extract -i recordings -features hf:openai/whisper-base -layer 3 -o frames.parquet
        xbow extract -i photos -features daisy -labelFromFolder -o frames.parquet
        xbow extract -i texts.csv -features vectors.txt -o frames.parquet
        """,
        needed="output",
    ),
    "embed": Command(
        embed,
        declared.EmbedOptions,
        """
        xbow embed -i corpus.txt.gz -o vectors.txt
        xbow embed -i tweets.csv -dimensions 50 -rounds 30 -threads 1 -o vectors.txt
        """,
        needed="output",
    ),
    "harmonium": Command(
        harmonium,
        declared.HarmoniumOptions,
        """
        xbow harmonium -binary text.arff sift.arff -real colour.csv -units 10 -B model -o hidden.csv
        xbow harmonium -binary text2.arff sift2.arff -real colour2.csv -b model -o hidden2.csv
        xbow harmonium -settings settings.txt -units 5 -json result.json
        """,
    ),
}
