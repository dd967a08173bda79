"""The options and the output that the examples share."""

import argparse
from pathlib import Path

import pandas as pd


def parser(description: str, *, draws: bool = False) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--quick", action="store_true", help="a tiny run, too small to trust")
    if draws:
        options.add_argument("--figure", type=Path, help="save a picture in this file")
    return options


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    text = table.to_string(float_format=f"{{:.{digits}f}}".format, na_rep="")
    print(f"{title}\n{text}\n", flush=True)
