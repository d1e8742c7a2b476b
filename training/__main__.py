"""Train the default encoder and the sentence model, and write them into the package.

Each stage keeps its state in WORK, so the same command resumes an interrupted run. A GPU is used if
there is one. training/README.md says what TEXT holds.
"""

import argparse
import logging
from pathlib import Path

from earlyrisk.features.encoder.default import LAYERS
from training import labelled
from training.distilling import States
from training.exporting import head_arrays, write_layers
from training.network import Bert, Reader, tokenise
from training.student import Lesson, imitate, train_student
from training.texts import drawn_texts, public_sentences
from training.thresholds import write_alert_thresholds, write_sentence_model
from training.tutor import opinions, train_tutor


def train(sentences: dict[str, list[str]], steps: int, work: Path) -> Reader:
    """Return the student, given each public source's sentences."""
    seen = {
        name: [text for text in texts if not labelled.is_held_back(text)]
        for name, texts in sentences.items()
    }
    written = [row for row in labelled.written() if not labelled.is_held_back(row.text)]
    known = written + labelled.public(seen)
    tutor, base = train_tutor(known, work), Bert(range(12))

    tokens = tokenise([drawn.text for drawn in drawn_texts(seen)])
    states = States.of(base, tokens, work / "public-states.safetensors")
    of_public = Lesson(tokens, opinions(tutor, tokens, work / "opinions.safetensors"), states, 5)

    tokens = tokenise([row.text for row in written])
    own_states = States.of(base, tokens, work / "written-states.safetensors")
    of_written = Lesson(tokens, labelled.targets_of(written), own_states, 1)

    copies = labelled.varied(known, 12)
    of_copies = Lesson(tokenise([row.text for row in copies]), labelled.targets_of(copies), None, 2)

    student = Reader(imitate(states, steps // 4, work), tutor.head.float())
    return train_student(student, [of_public, of_written, of_copies], steps, work)


def main() -> None:
    arguments = argparse.ArgumentParser("python -m training", description=__doc__)
    arguments.add_argument("text", metavar="TEXT", type=Path, help="the folder of public text")
    arguments.add_argument("work", metavar="WORK", type=Path, help="a folder with 6 GB free")
    arguments.add_argument("--steps", type=int, default=3600, help="of the student's training")
    options = arguments.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    options.work.mkdir(parents=True, exist_ok=True)

    sentences = public_sentences(options.text)
    student = train(sentences, options.steps, options.work)
    write_layers(student.encoder, LAYERS)
    write_sentence_model(head_arrays(student.head), sentences)
    write_alert_thresholds(sentences)


if __name__ == "__main__":
    main()
