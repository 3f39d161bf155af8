"""The options about files, which only the commands have. Those that shape the bags are in xbow.core.settings."""

import codecs
from dataclasses import dataclass

from xbow.core.errors import XbowError, shown
from xbow.core.option import check_options, option


@dataclass
class Inputs:
    # fmt: off
    inputs: tuple[str, ...] = option(
        (), "-i", "Files", "The frames: CSV or ARFF (also as .gz), Parquet or .npy. Takes files, folders and quoted "
        "patterns; - is standard input.", "PATH", many=True, required=True)
    encoding: str = option("utf-8", "-encoding", "Files", "The encoding of the inputs and the labels.", "NAME")
    # fmt: on

    def check(self) -> None:
        check_options(self)
        check_encoding(self.encoding)


def check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError) as error:
        raise XbowError(f"Unknown encoding {shown(name)}. Give one such as utf-8, cp1252 or utf-16.") from error


@dataclass
class Writing:
    # fmt: off
    write_name: bool = option(False, "-writeName", "Output", "Write each bag's name.")
    write_time: bool = option(False, "-writeTimeStamp", "Output", "Write each window's centre.")
    no_labels: bool = option(False, "-noLabels", "Output", "Write no labels.")
    csv_header: bool = option(False, "-csvHeader", "Output", "Start CSV files with a row of headings.")
    csv_separator: str = option(";", "-csvSep", "Output", r"The separator in CSV files; \t is a tab.", "TEXT")
    arff_labels: tuple[str, ...] = option(
        (), "-arffLabels", "Output", "The classes that an ARFF file declares, so that all partitions agree.", "CLASS",
        listed=True)
    # fmt: on

    @property
    def separator(self) -> str:
        return self.csv_separator.replace(r"\t", "\t")

    def check(self) -> None:
        if any(char.isalnum() or char in "'\".+-()?_\r\n" or not char.isascii() for char in self.separator):
            raise XbowError(f"-csvSep {shown(self.csv_separator)} could be part of a cell. Use ; or , or \\t.")
        if "" in self.arff_labels or "?" in self.arff_labels or len(set(self.arff_labels)) < len(self.arff_labels):
            raise XbowError(f"-arffLabels takes different classes, without ?; found {','.join(self.arff_labels)}.")


@dataclass
class Cluster:
    scheduler: str | None = option(
        None, "-scheduler", "Running", "Read and encode on a Dask cluster: its address, as in tcp://host:8786, or "
        "local to start one.", "ADDRESS",
    )  # fmt: skip
