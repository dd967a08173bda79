"""The manual's Python examples run, each page's as one script, and print what the page says."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.compat.programs import manual, numbers_in, run_blocks
from tests.tools.libraries import lagging_library

# Each example, and the output that follows it on the page, if any does.
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
# Without this file in FASTLEARN_DATA, a page's examples end before the first that reads it.
ADULT = "adult.csv.gz"
EXAMPLES = {
    page: examples
    for page, text in manual(Path(__file__).parent.parent).items()
    if (examples := EXAMPLE.findall(text))
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("page", EXAMPLES)
def test_examples(page, tmp_path, monkeypatch):
    if any("import skl2onnx" in code for code, _ in EXAMPLES[page]):
        lagging_library("skl2onnx")
    examples, adult = EXAMPLES[page], Path(os.environ.get("FASTLEARN_DATA", ""), ADULT).absolute()
    if any(ADULT in code for code, _ in examples):
        monkeypatch.chdir(tmp_path)
        if adult.is_file():
            shutil.copy(adult, tmp_path)
        else:
            examples = list(itertools.takewhile(lambda each: ADULT not in each[0], examples))
    outputs = run_blocks([code for code, _ in examples])
    for (code, shown), output in zip(examples, outputs, strict=True):
        assert not re.search(r"\b(nan|inf)\b", output)
        if shown:
            assert rounded(output) == rounded(shown)
        for comment in re.findall(r"^print\(.*  # ([\d., ]+)", code, re.MULTILINE):
            for claim in numbers_in(comment):
                decimals = len(claim.partition(".")[2])
                assert claim in [f"{float(each):.{decimals}f}" for each in numbers_in(output)]


def rounded(text):
    return re.sub(r"\d+\.\d{10,}", lambda number: f"{float(number[0]):.9f}", text)
