"""Print pytest-benchmark's JSON as Markdown: `python -m bench.report FILE`."""

import json
import math
import statistics
import sys
from importlib import metadata
from pathlib import Path

from bench.contenders import OURS
from bench.races import RACES


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def duration(entry):
    seconds = entry["seconds"]
    text = (
        f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:,.{2 if seconds < 100 else 0}f} s"
    )
    return text + "*" * (entry["scale"] != 1)


def race_table(race, peers, entries):
    """Return the table of fastlearn against the fastest of `peers`, or None if nothing ran."""
    rows, ratios = [], []
    for workload in race.workloads:
        ours = entries.get((race.work, workload, OURS))
        rivals = [entries[key] for name in peers if (key := (race.work, workload, name)) in entries]
        if ours and rivals:
            rival = min(rivals, key=lambda entry: entry["seconds"])
            ratios.append(rival["seconds"] / ours["seconds"])
            named = f" ({rival['contender']})" * (len(peers) > 1)
            answers = f"{ours['answer']:.4g} / {rival['answer']:.4g}"
            rows.append(
                [workload, duration(ours), duration(rival) + named, f"{ratios[-1]:.1f}×", answers]
            )
    if len(rows) > 1:
        rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}×", ""])
    header = ["Data", OURS, "Peer", "Ratio", f"{race.answer.capitalize()}, ours / peer's"]
    return table(header, rows) if rows else None


def report(results):
    infos = [
        each["extra_info"]
        | {"fastest": min(each["stats"]["min"], each["extra_info"].get("first", math.inf))}
        for each in results["benchmarks"]
    ]
    entries = {
        (info["work"], info["workload"], info["contender"]): info
        | {"seconds": info["fastest"] * info["scale"]}
        for info in infos
        if "work" in info
    }
    machine = results["machine_info"]
    versions = ", ".join(
        f"{name} {metadata.version(name)}" for name in ("numba", "numpy", "scikit-learn")
    )
    yield (
        f"{machine['cpu']['count']} cores of {machine['cpu']['brand_raw']}; "
        f"Python {machine['python_version']}, {versions}. "
        "A * marks a time scaled up from fewer replicates."
    )
    for race in RACES:
        for peers, target in race.targets.items():
            if body := race_table(race, peers, entries):
                yield f"### {race.work}, against {', '.join(peers)}\n\nTarget: {target}.\n\n{body}"
    costs = [
        [
            info["cost"],
            f"{info['figure']:.3g} {info['unit']}",
            f"{info['limit']} {info['unit']}" if info["limit"] else "",
        ]
        for info in infos
        if "cost" in info
    ]
    if costs:
        yield f"### Costs\n\n{table(['Cost', 'Measured', 'Limit'], costs)}"


if __name__ == "__main__":
    print("\n\n".join(report(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))))
