"""Runs the soak of the aws plugin, prints its figures, and fails if anything was lost."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..figures import report
from .lane import KILL, OUTAGE, SIGTERM, Lane
from .workload import Workload

FAULTS_IN_AN_APPLY = 10


def in_applies(faults: list[str]) -> list[list[str]]:
    return [faults[start : start + FAULTS_IN_AN_APPLY] for start in range(0, len(faults), FAULTS_IN_AN_APPLY)]


def run(lane: Lane, workers: int, applies: list[tuple[int, list[str]]], seed: int) -> Counter[str]:
    """The lanes share `applies`, and each takes the next when it is free."""
    trueup, figures = lane.start(workers), Counter[str]()
    while True:
        try:
            number, faults = applies.pop()
        except IndexError:
            return figures
        tally = Workload(f"w{number}", faults, lane, trueup, os.environ["TRUEUP_TEST_MOTO"], seed).run()
        print(f"{lane.name} w{number}: {dict(+tally)}", flush=True)
        figures += tally


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak aws")
    parser.add_argument("--scratch", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--interruptions", type=int, default=100, help="SIGTERMs and outages of Postgres, in turn")
    parser.add_argument("--lanes", type=int, default=7, help="how many servers run at once")
    parser.add_argument("--seed", type=int, default=1, help="of the faults' lengths and the answers' moments")
    parser.add_argument("--binary", default="target/debug/trueup")
    options = parser.parse_args()
    logs, started = Path(tempfile.mkdtemp(prefix="trueup-soak.")), time.monotonic()
    print(f"The logs are in {logs}, and stay there if the soak fails.", flush=True)
    interruptions = [(SIGTERM, OUTAGE)[number % 2] for number in range(options.interruptions)]
    applies = list(enumerate(in_applies([KILL] * options.kills) + in_applies(interruptions)))

    lanes: list[Lane] = []
    pool = ThreadPoolExecutor(options.lanes)
    try:
        for number in range(min(options.lanes, len(applies))):
            lanes.append(Lane(f"lane{number}", options.binary, options.scratch, logs))
        # In every other lane, a second worker stands by to take over.
        runs = [pool.submit(run, lane, 1 + at % 2, applies, options.seed) for at, lane in enumerate(lanes)]
        figures = sum((each.result() for each in runs), Counter[str]())
    finally:
        for lane in lanes:
            lane.stop()

    figures["creates that needed a person"] += 0
    figures["seconds"] = round(time.monotonic() - started)
    met = figures[KILL] + figures[SIGTERM] + figures[OUTAGE]
    if not report(figures) or figures["creates that needed a person"] or met < options.kills + options.interruptions:
        return 1
    shutil.rmtree(logs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
