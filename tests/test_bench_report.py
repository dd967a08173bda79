"""The tables that `make bench` writes, from made-up timings."""

import pytest

from bench.contenders import ONE_FIT
from bench.report import HEADING, rows_of, update


def timing(work, workload, contender, seconds, scale=1):
    info = {"work": work, "workload": workload, "contender": contender}
    return {"extra_info": info | {"scale": scale, "answer": 0.5}, "stats": {"min": seconds}}


def tree_fit(workload, ours, theirs):
    return [
        timing("Tree fit", workload, "fastlearn", ours),
        timing("Tree fit", workload, "scikit-learn", theirs),
    ]


def run_of(timings, flags=("avx2",)):
    cpu = {"count": 2, "brand_raw": "Some CPU", "flags": flags}
    machine = {"cpu": cpu, "python_version": "3.11.7", "libraries": {"numba": "0.68.1"}}
    return {"machine_info": machine, "benchmarks": timings}


def ratios(page):
    return {(row[0], row[1]): row[5] for row in rows_of(page.read_text(encoding="utf-8"))}


@pytest.fixture
def page(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(f"The method.\n\n{HEADING}", encoding="utf-8")
    update(page, run_of(tree_fit("synth", 1, 18) + tree_fit("adult", 2, 1)))
    return page


def test_a_lost_race_stays_in_the_table_and_the_mean(page):
    assert ratios(page) == {
        ("Tree fit", "synth"): "18.0×",
        ("Tree fit", "adult"): "0.50×",
        ("Tree fit", "**mean**"): "**3.0×**",
    }
    text = page.read_text(encoding="utf-8")
    assert text.startswith("The method.")
    assert "On 2 cores of Some CPU, AVX2; Python 3.11.7, numba 0.68.1" in text
    assert (page.parent / "figures/performance.png").stat().st_size > 0


def test_a_partial_run_replaces_only_its_rows(page):
    update(page, run_of(tree_fit("adult", 1, 2)))
    assert list(ratios(page).values()) == ["18.0×", "2.0×", "**6.0×**"]


def test_the_real_sets_have_a_mean_of_their_own(page):
    update(page, run_of(tree_fit("letter", 1, 32)))
    assert ratios(page)["Tree fit", "**real sets**"] == "**4.0×**"
    assert ratios(page)["Tree fit", "**mean**"] == "**6.6×**"


def test_rows_of_another_machine_are_dropped(page):
    update(page, run_of(tree_fit("adult", 1, 2), flags=("avx2", "avx512f")))
    assert ratios(page) == {("Tree fit", "adult"): "2.0×"}


def test_other_tables_keep_their_rows_and_their_machine(page):
    work = "Default tree study"
    timings = [timing(work, "synth", "fastlearn", 3), timing(work, "synth", ONE_FIT, 2)]
    update(page, run_of(timings, flags=("avx2", "avx512f")))
    _, prices, fits = page.read_text(encoding="utf-8").split("\n### ")
    assert [row[5] for row in rows_of(prices)] == ["1.50×"]  # a price is our time over theirs
    assert [row[5] for row in rows_of(fits)] == ["18.0×", "0.50×", "**3.0×**"]
    assert ("AVX-512" in prices, "AVX-512" in fits) == (True, False)


def test_the_fastest_peer_counts_after_scaling(page):
    work = "LinearRegression study"
    timings = [
        timing(work, "synth", "fastlearn", 1),
        timing(work, "synth", "weighted loop", 2, scale=10),
        timing(work, "synth", "intelex loop", 3, scale=5),
    ]
    update(page, run_of(timings))
    assert "| intelex loop | 15.00 s* | 15.0× |" in page.read_text(encoding="utf-8")
