"""Time every contender of every race."""

import time

import pytest

from bench import workloads
from bench.races import RACES

_SECONDS_PER_ENTRY = 3

CASES = [
    pytest.param(race, workload, name, id=f"{race.work}-{workload}-{name}".replace(" ", "_"))
    for race in RACES
    for workload in race.workloads
    for name in race.contenders
]


@pytest.mark.parametrize(("race", "workload", "name"), CASES)
def test_race(benchmark, race, workload, name):
    data = workloads.load(workload)
    race.contenders[name](data.head(2000)).run()  # compiles, and starts the peers' thread pools
    entry = race.contenders[name](data)
    start = time.perf_counter()
    answer = float(entry.answer(entry.run()))  # JSON has no float32
    first = time.perf_counter() - start
    rounds = min(int(_SECONDS_PER_ENTRY / first) + 1, 500)
    benchmark.group = f"{race.work}: {workload}"
    benchmark.extra_info.update(
        work=race.work,
        workload=workload,
        contender=name,
        scale=entry.scale,
        answer=answer,
        first=first,
    )
    assert entry.answer(benchmark.pedantic(entry.run, rounds=rounds)) == pytest.approx(answer)
