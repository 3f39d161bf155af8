"""Make the synthetic data in this folder: python examples/make_data.py [FOLDER]."""

import random
import sys
from pathlib import Path

rng = random.Random(2027)
MOODS = ("calm", "happy", "sad")
SOUNDS = [[rng.gauss(0, 2) * (1 + feature) for feature in range(6)] for _ in range(9)]
WORDS = {
    "calm": "quiet gentle steady slow",
    "happy": "great lovely fun bright",
    "sad": "dull awful grey lonely",
    "any": "the film was a it and very not story music",
}


def frame(mood: str) -> list[str]:
    """Each mood favours three of the nine sounds."""
    sound = rng.choices(SOUNDS, [4 if MOODS[number % 3] == mood else 1 for number in range(9)])[0]
    return [f"{rng.gauss(mean, 1 + feature):.3f}" for feature, mean in enumerate(sound)]


def word(mood: str) -> str:
    return rng.choice(WORDS[rng.choice([mood, "any", "any"])].split())


def arff(relation: str, others: list[str], rows: list[list[str]]) -> list[str]:
    attributes = ["name string", *(f"f{number} numeric" for number in range(1, 7)), *others]
    return [f"@relation {relation}", *(f"@attribute {text}" for text in attributes), "@data", *map(",".join, rows)]


def main(folder: Path) -> None:
    clips = {f"clip{number:02}": MOODS[number % 3] for number in range(30)}
    train, test = list(clips)[:24], list(clips)[24:]
    talks = {name: [MOODS[second // 4 % 3] for second in range(13)] for name in ("talk1", "talk2")}
    spoken = [
        [name, *frame(clips[name]), word(clips[name]) if n % 4 == 0 else "''", clips[name]]
        for name in train[:12]
        for n in range(24)
    ]
    files = {
        "llds.arff": arff("llds", [], [[name, *frame(clips[name])] for name in train for _ in range(50)]),
        "test.csv": [
            "name;f1;f2;f3;f4;f5;f6",
            *(";".join([name, *frame(clips[name])]) for name in test for _ in range(50)),
        ],
        "labels.csv": ["name;label", *(f"{name};{mood}" for name, mood in clips.items())],
        "timed.csv": [
            "name;time;f1;f2;f3;f4;f5;f6",
            *(
                ";".join([name, f"{n / 25:.2f}", *frame(moods[n // 25])])
                for name, moods in talks.items()
                for n in range(301)
            ),
        ],
        "timed_labels.csv": [
            "name;time;arousal",
            *(
                f"{name};{n / 2};{MOODS.index(moods[n // 2]) * 0.4 - 0.3:.1f}"
                for name, moods in talks.items()
                for n in range(25)
            ),
        ],
        "crossmodal.arff": arff("crossmodal", ["text string", "class {calm,happy,sad}"], spoken),
        "reviews.csv": [
            "name;label;text",
            *(f"review{n};{n % 3};{' '.join(word(MOODS[n % 3]) for _ in range(9)).capitalize()}." for n in range(60)),
        ],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
