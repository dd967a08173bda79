"""Write pytest-benchmark's JSON into the manual: `python -m bench.report FILE [PAGE]`.

A run of some benchmarks replaces only their rows, unless the machine or the versions have changed.
"""

import collections
import json
import math
import statistics
import sys
from pathlib import Path

from bench.chart import draw_ratios
from bench.contenders import AIM, ONE_FIT, OURS
from bench.races import RACES
from bench.workloads import FLOAT32

HEADING = "## Results\n"
CHART = "figures/performance.png"
TOPICS = ("Studies", "The price of a study", "Single models", "float32", "Small data", "Sweeps")
VECTORS = {"avx2": "AVX2", "avx512f": "AVX-512"}
CHARTED = ("Studies", "Single models")
COLUMNS = ["Work", "Data", OURS, "Peer", "Its time", "Ratio", "Target", "Answers"]


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def duration(entry):
    seconds = entry["seconds"]
    text = (
        f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:,.{2 if seconds < 100 else 0}f} s"
    )
    return text + "*" * (entry["scale"] != 1)


def times(ratio):
    return f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 2 else 2}f}×"


def topic_of(race, peers, workload):
    if workload in ("iris", FLOAT32):
        return "Small data" if workload == "iris" else "float32"
    if peers == (ONE_FIT,):
        return "The price of a study"
    if race.work.startswith("Sweep"):
        return "Sweeps"
    return "Studies" if "study" in race.work else "Single models"


def race_row(race, peers, workload, entries):
    """Return the row of fastlearn against the fastest of `peers`, or None if it did not run."""
    ours = entries.get((race.work, workload, OURS))
    rivals = [entries[key] for name in peers if (key := (race.work, workload, name)) in entries]
    if not (ours and rivals):
        return None
    rival = min(rivals, key=lambda entry: entry["seconds"])
    ratio = times(rival["seconds"] / ours["seconds"])
    answers = f"{race.answer} {ours['answer']:.4g} / {rival['answer']:.4g}"
    return [
        race.work,
        workload,
        duration(ours),
        rival["contender"],
        duration(rival),
        ratio,
        "",
        answers,
    ]


def ratio_of(row):
    return float(row[COLUMNS.index("Ratio")].rstrip("×").replace(",", ""))


def race_groups(infos, earlier):
    """Yield the topic, race, peers and rows of each comparison. `earlier` rows fill the gaps."""
    entries = {
        (info["work"], info["workload"], info["contender"]): info
        | {"seconds": info["fastest"] * info["scale"]}
        for info in infos
        if "work" in info
    }
    kept = {(row[0], row[1], row[3]): row for row in earlier if len(row) == len(COLUMNS)}
    for race in RACES:
        for peers in race.targets:
            by_topic = collections.defaultdict(list)
            for workload in race.workloads:
                old = (kept.get((race.work, workload, name)) for name in peers)
                if row := race_row(race, peers, workload, entries) or next(filter(None, old), None):
                    by_topic[topic_of(race, peers, workload)].append(row)
            yield from ((topic, race, peers, rows) for topic, rows in by_topic.items())


def with_target(rows, target):
    """Return the rows, with their mean if there are several. The last one shows the target."""
    ratios = [ratio_of(row) for row in rows]
    rows = [[*row[:-2], "", row[-1]] for row in rows]
    if len(ratios) > 1:
        mean = times(statistics.geometric_mean(ratios))
        rows.append([rows[0][0], "**mean**", "", "", "", f"**{mean}**", "", ""])
    rows[-1][-2] = target
    return rows


def setting_of(results):
    machine = results["machine_info"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["libraries"].items())
    cpu = machine["cpu"]
    # Virtual machines give several generations of a processor the same name.
    vectors = "".join(f", {name}" for flag, name in VECTORS.items() if flag in cpu.get("flags", ()))
    return (
        f"From `make bench` on {cpu['count']} cores of {cpu['brand_raw']}{vectors}; "
        f"Python {machine['python_version']}, {versions}. "
        "A * marks a time scaled up from fewer replicates."
    )


def cost_table(infos, earlier):
    rows = {row[0]: row for row in earlier if len(row) == 3}
    for info in infos:
        if "cost" in info:
            limit = f"{info['limit']} {info['unit']}" if info["limit"] else ""
            rows[info["cost"]] = [info["cost"], f"{info['figure']:.3g} {info['unit']}", limit]
    return table(["Cost", "Measured", "Limit"], rows.values())


def rows_of(text):
    """Return the rows of all tables, without their headers."""
    tables = [block.splitlines()[2:] for block in text.split("\n\n") if block.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for each in tables for line in each]


def update(page, results):
    """Rewrite the page from its "Results" heading on, and draw the chart beside it."""
    prose, _, old = page.read_text(encoding="utf-8").partition(HEADING)
    setting = setting_of(results)
    earlier = rows_of(old) if setting in old else []
    infos = [
        each["extra_info"]
        | {"fastest": min(each["stats"]["min"], each["extra_info"].get("first", math.inf))}
        for each in results["benchmarks"]
    ]
    by_topic, ratios = {topic: [] for topic in TOPICS}, collections.defaultdict(dict)
    for topic, race, peers, rows in race_groups(infos, earlier):
        target = {"Small data": "1×", "float32": ""}.get(topic, race.targets[peers])
        target = AIM if peers == (ONE_FIT,) else target
        by_topic[topic] += with_target(rows, target)
        against = peers[0] if len(peers) == 1 else "the fastest peer"
        ratios[topic][f"{race.work}, against {against}"] = [ratio_of(row) for row in rows]
    draw_ratios({topic: ratios[topic] for topic in CHARTED if ratios[topic]}, page.parent / CHART)
    sections = {topic: table(COLUMNS, rows) for topic, rows in by_topic.items() if rows}
    sections["Costs"] = cost_table(infos, earlier)
    tables = "".join(f"\n### {title}\n\n{body}\n" for title, body in sections.items())
    chart = f"![How many times faster fastlearn is than its peer in each race]({CHART})"
    page.write_text(f"{prose}{HEADING}\n{setting}\n\n{chart}\n{tables}", encoding="utf-8")


if __name__ == "__main__":
    page = Path(sys.argv[2] if len(sys.argv) > 2 else "docs/performance.md")
    update(page, json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
    print(f"Wrote {page}.")
