"""Write pytest-benchmark's JSON into the manual: `python -m bench.report FILE [PAGE]`.

A run of some benchmarks replaces only their tables, unless the machine or the versions have changed.
"""

import json
import math
import statistics
import sys
from pathlib import Path

from bench.chart import draw_ratios
from bench.contenders import OURS
from bench.races import RACES

HEADING = "## Results\n"
CHART = "figures/performance.png"


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def duration(entry):
    seconds = entry["seconds"]
    text = (
        f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:,.{2 if seconds < 100 else 0}f} s"
    )
    return text + "*" * (entry["scale"] != 1)


def times(ratio):
    return f"{ratio:.{0 if ratio >= 100 else 1 if ratio >= 2 else 2}f}×"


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
                [workload, duration(ours), duration(rival) + named, times(ratios[-1]), answers]
            )
    if len(rows) > 1:
        rows.append(["geometric mean", "", "", times(statistics.geometric_mean(ratios)), ""])
    header = ["Data", OURS, "Peer", "Ratio", f"{race.answer.capitalize()}, ours / peer's"]
    return table(header, rows) if rows else None


def setting_of(results):
    machine = results["machine_info"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["libraries"].items())
    return (
        f"From `make bench` on {machine['cpu']['count']} cores of {machine['cpu']['brand_raw']}; "
        f"Python {machine['python_version']}, {versions}. "
        "A * marks a time scaled up from fewer replicates."
    )


def race_sections(infos, earlier):
    entries = {
        (info["work"], info["workload"], info["contender"]): info
        | {"seconds": info["fastest"] * info["scale"]}
        for info in infos
        if "work" in info
    }
    for race in RACES:
        for peers, target in race.targets.items():
            title, body = (
                f"{race.work}, against {', '.join(peers)}",
                race_table(race, peers, entries),
            )
            if body or title in earlier:
                yield title, f"Target: {target}.\n\n{body}" if body else earlier[title]


def cost_table(infos, earlier):
    rows = {row[0]: row for row in rows_of(earlier)}
    for info in infos:
        if "cost" in info:
            limit = f"{info['limit']} {info['unit']}" if info["limit"] else ""
            rows[info["cost"]] = [info["cost"], f"{info['figure']:.3g} {info['unit']}", limit]
    return table(["Cost", "Measured", "Limit"], rows.values())


def rows_of(section):
    lines = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def update(page, results):
    """Rewrite the page from its "Results" heading on, and draw the chart beside it."""
    prose, _, old = page.read_text(encoding="utf-8").partition(HEADING)
    setting, (_, *parts) = setting_of(results), old.split("\n### ")
    earlier = dict(part.strip().split("\n\n", 1) for part in parts) if setting in old else {}
    infos = [
        each["extra_info"]
        | {"fastest": min(each["stats"]["min"], each["extra_info"].get("first", math.inf))}
        for each in results["benchmarks"]
    ]
    sections = dict(race_sections(infos, earlier))
    ratios = {
        title: [float(row[3].rstrip("×")) for row in rows_of(body) if row[1]]
        for title, body in sections.items()
    }
    draw_ratios(ratios, page.parent / CHART)
    sections["Costs"] = cost_table(infos, earlier.get("Costs", ""))
    tables = "".join(f"\n### {title}\n\n{body}\n" for title, body in sections.items())
    chart = f"![How many times faster fastlearn is than its peer in each race]({CHART})"
    page.write_text(f"{prose}{HEADING}\n{setting}\n\n{chart}\n{tables}", encoding="utf-8")


if __name__ == "__main__":
    page = Path(sys.argv[2] if len(sys.argv) > 2 else "docs/performance.md")
    update(page, json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
    print(f"Wrote {page}.")
