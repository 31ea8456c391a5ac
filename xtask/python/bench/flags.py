"""The flags that `cargo xtask` gives every benchmark."""

from argparse import ArgumentParser
from pathlib import Path


def parser(description: str | None, program: str = "--binary") -> ArgumentParser:
    """`program` is the flag that names what is measured."""
    flags = ArgumentParser(description=description)
    for flag, kind in ((program, Path), ("--cache", made_folder), ("--docs", Path)):
        flags.add_argument(flag, type=kind, required=True)
    return flags


def made_folder(name: str) -> Path:
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name)
