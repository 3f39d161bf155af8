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


def interview() -> dict[str, list[str]]:
    """Forty seconds in which voice, face and words each carry one third of the arousal. It is rated 2 s late."""
    voice, face, speech = ([rng.choice([-1, 1]) for _ in range(8)] for _ in range(3))

    def at(states: list[int], time: float) -> int:
        return states[int(max(time, 0) // 5)]

    def numbers(*means: float, spread: float) -> list[str]:
        return [f"{rng.gauss(mean, spread):.2f}" for mean in means]

    sounds = [[f"{n * 0.08:.2f}", *numbers(at(voice, n * 0.08), 5, 0, spread=1)] for n in range(500)]
    looks = [
        [str(n + 1), f"{n / 7.5:.3f}", "0.98", "1", *numbers(0, 2 + at(face, n / 7.5) / 2, 1, spread=0.4)]
        for n in range(290)
    ]
    remarks = {1: WORDS["happy"].split(), -1: WORDS["calm"].split()}
    said = [[f"{n * 0.8:.1f}", f"{word('any')} so {rng.choice(remarks[at(speech, n * 0.8)])}"] for n in range(48)]
    ratings = [
        [f"{n / 10:.1f}", f"{sum(at(own, n / 10 - 2) for own in (voice, face, speech)) / 4}"] for n in range(400)
    ]
    return {
        "lld": ["frameTime;loudness;pitch;flux", *map(";".join, sounds)],
        "openface": ["frame,timestamp,confidence,success,pose_Rx,AU06_r,AU12_r", *map(",".join, looks)],
        "transcripts": ["start\ttext", *map("\t".join, said)],
        "labels": ["time,arousal", *map(",".join, ratings)],
    }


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
    for number in range(1, 7):
        for kind, lines in interview().items():
            partition = "" if kind == "labels" else "train/" if number <= 4 else "test/"
            files[f"interviews/{partition}{kind}/P{number}.csv"] = lines
    for name, lines in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines) + "\n", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
