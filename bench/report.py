"""Write pytest-benchmark's JSON into the manual: `python -m bench.report FILE [PAGE]`.

A run of some benchmarks replaces only their rows. All rows of a table are from the machine and the
versions that stand above it, so a run on others drops the old rows of each table that it writes to.
"""

import collections
import json
import math
import statistics
import sys
from pathlib import Path

from bench.chart import draw_ratios
from bench.contenders import ONE_FIT, OURS, PRICES, RELEASE
from bench.races import RACES
from bench.workloads import FLOAT32, REAL

HEADING = "## Results\n"
CHART = "figures/performance.png"
LARGE, CORES = "The default study of 1,000,000 rows", "More cores than this machine has"
FIRST_TOPICS = ("Studies", PRICES, LARGE, CORES, RELEASE, "Single models")
LAST_TOPICS = ("float32", "Small data", "Sweeps", "Costs")
TOPICS = [*dict.fromkeys([*FIRST_TOPICS, *filter(None, (r.topic for r in RACES)), *LAST_TOPICS])]
VECTORS = {"avx2": "AVX2", "avx512f": "AVX-512"}
CHARTED = ("Studies", "Single models")
COLUMNS = ["Work", "Data", OURS, "Peer", "Its time", "Ratio", "Target", "Answers"]
COST_COLUMNS = ["Cost", "Measured", "Limit"]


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


def topic_of(race, workload):
    if race.topic:
        return race.topic
    if workload in ("iris", FLOAT32):
        return "Small data" if workload == "iris" else "float32"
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
    speed_up = rival["seconds"] / ours["seconds"]
    ratio = times(1 / speed_up if peers == (ONE_FIT,) else speed_up)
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
                    by_topic[topic_of(race, workload)].append(row)
            yield from ((topic, race, peers, rows) for topic, rows in by_topic.items())


def with_target(rows, target):
    """Return the rows, with the means of the real sets and of all. The last one shows the target."""
    groups = {"mean": rows}
    if len(real := [row for row in rows if row[1] in REAL]) < len(rows):
        groups = {"real sets": real} | groups
    rows = [[*row[:-2], "", row[-1]] for row in rows]
    for name, group in groups.items():
        if len(group) > 1:
            mean = times(statistics.geometric_mean(map(ratio_of, group)))
            rows.append([rows[0][0], f"**{name}**", "", "", "", f"**{mean}**", "", ""])
    rows[-1][-2] = target
    return rows


def setting_of(results):
    machine = results["machine_info"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["libraries"].items())
    cpu = machine["cpu"]
    # Virtual machines give several generations of a processor the same name.
    vectors = "".join(f", {name}" for flag, name in VECTORS.items() if flag in cpu.get("flags", ()))
    return (
        f"On {cpu['count']} cores of {cpu['brand_raw']}{vectors}; "
        f"Python {machine['python_version']}, {versions}."
    )


def cost_rows(infos, earlier):
    rows = {row[0]: row for row in earlier}
    for info in infos:
        limit = f"{info['limit']} {info['unit']}" if info["limit"] else ""
        rows[info["cost"]] = [info["cost"], f"{info['figure']:.3g} {info['unit']}", limit]
    return list(rows.values())


def race_rows(topic, infos, earlier):
    rows = []
    for found, race, peers, group in race_groups(infos, earlier):
        if found == topic:
            target = {"Small data": "1×", "float32": ""}.get(topic, race.targets[peers])
            rows += with_target(group, target)
    return rows


def ratios_of(topic, section):
    """Return the ratios of each race in a section, by the race's title in the chart."""
    return {
        f"{race.work}, against {peers[0] if len(peers) == 1 else 'the fastest peer'}": [
            ratio_of(row) for row in rows
        ]
        for found, race, peers, rows in race_groups([], rows_of(section))
        if found == topic
    }


def rows_of(text):
    """Return the rows of all tables, without their headers."""
    tables = [block.splitlines()[2:] for block in text.split("\n\n") if block.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for each in tables for line in each]


def update(page, results):
    """Rewrite the page from its "Results" heading on, and draw the chart beside it."""
    prose, _, old = page.read_text(encoding="utf-8").partition(HEADING)
    sections = dict(each.strip().split("\n\n", 1) for each in old.split("\n### ")[1:])
    setting = setting_of(results)
    infos = [
        each["extra_info"]
        | {"fastest": min(each["stats"]["min"], each["extra_info"].get("first", math.inf))}
        for each in results["benchmarks"]
    ]
    for topic in TOPICS:
        section = sections.get(topic, "")
        earlier = rows_of(section) if section.startswith(setting) else []
        if costs := [info for info in infos if info.get("topic") == topic]:
            sections[topic] = f"{setting}\n\n{table(COST_COLUMNS, cost_rows(costs, earlier))}"
        elif race_rows(topic, infos, []):
            sections[topic] = f"{setting}\n\n{table(COLUMNS, race_rows(topic, infos, earlier))}"
    charted = {topic: ratios_of(topic, sections[topic]) for topic in CHARTED if topic in sections}
    draw_ratios(charted, page.parent / CHART)
    tables = "".join(
        f"\n### {topic}\n\n{sections[topic]}\n" for topic in TOPICS if topic in sections
    )
    chart = f"![How many times faster fastlearn is than its peer in each race]({CHART})"
    page.write_text(f"{prose}{HEADING}\n{chart}\n{tables}", encoding="utf-8")


if __name__ == "__main__":
    page = Path(sys.argv[2] if len(sys.argv) > 2 else "docs/performance.md")
    update(page, json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
    print(f"Wrote {page}.")
