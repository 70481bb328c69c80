"""Runs the soak, prints its figures, and fails if anything was lost. scripts/soak starts its servers."""

import argparse
import base64
import os
import secrets
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .clients import UNFINISHED, Cluster, Trueup
from .faults import Faults, Process
from .figures import report
from .workload import Workload

WORKERS = 3
WORKSPACES = 24
LONGEST_SECONDS = 1800


def soak(trueup: Trueup, cluster: Cluster, faults: Faults, kills: int) -> Counter[str]:
    watch = threading.Thread(target=cluster.watcher(), daemon=True)
    watch.start()
    workloads = [Workload(f"w{number}", trueup, cluster) for number in range(WORKSPACES)]
    stop, deadline = threading.Event(), time.monotonic() + LONGEST_SECONDS
    with ThreadPoolExecutor(WORKSPACES) as pool:
        runs = [pool.submit(workload.run, stop) for workload in workloads]
        try:
            while not all(run.done() for run in runs):
                for worker in faults.workers:
                    worker.tend()
                if faults.done["kills"] < kills and time.monotonic() < deadline:
                    faults.strike(trueup.latest_jobs.get(cluster.next_writer() or ""))
                else:
                    stop.set()
                    time.sleep(0.2)
        finally:
            stop.set()
    for run in runs:
        run.result()
    if not watch.is_alive():
        raise RuntimeError("the watch of the cluster broke off")
    return sum((workload.tally for workload in workloads), faults.done) + damage(trueup, cluster, workloads)


def damage(trueup: Trueup, cluster: Cluster, workloads: list[Workload]) -> Counter[str]:
    """A frozen worker's call may land after its workspace's last round, so the cluster is asked once more."""
    found = Counter({f"cluster events: {kind}": cluster.events[kind] for kind in ("ADDED", "MODIFIED", "DELETED")})
    found["duplicates"] = sum(count - 1 for count in cluster.creations.values())
    for workload in workloads:
        found["orphans"] += len(workload.orphans | cluster.objects(workload.name).keys())
        for collection in ("plans", "applies"):
            jobs = trueup.call(f"/{collection}?workspace={workload.name}&limit=1000")["items"]
            found["stuck jobs"] += sum(job["status"] in UNFINISHED for job in jobs)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak")
    parser.add_argument("--scratch", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="of the faults' moments and victims")
    parser.add_argument("--binary", default="target/debug/trueup")
    options = parser.parse_args()
    logs, token, started = Path(tempfile.mkdtemp(prefix="trueup-soak.")), secrets.token_hex(16), time.monotonic()
    environment = {
        "DATABASE_URL": os.environ["TRUEUP_TEST_DATABASE_URL"],
        "TRUEUP_ADMIN_TOKEN": token,
        "TRUEUP_KEY": base64.b64encode(secrets.token_bytes(32)).decode(),
        "TRUEUP_DATA_DIR": str(options.scratch / "data"),
    }
    print(f"The logs are in {logs}, and stay there if the soak fails.", flush=True)
    server = Process([options.binary, "serve", "--workers=0", "--listen=127.0.0.1:0"], environment, logs / "server")
    workers: list[Process] = []
    try:
        trueup, cluster = Trueup(server.url(), token), Cluster(options.scratch / "kubernetes")
        workers += [Process([options.binary, "worker"], environment, logs / f"worker{at}") for at in range(WORKERS)]
        figures = soak(trueup, cluster, Faults(workers, options.scratch / "postgres", options.seed), options.kills)
    finally:
        for process in (server, *workers):
            process.kill()

    figures["applies taken over midway"] = sum(log.read_text().count("resumed=true") for log in logs.iterdir())
    figures["seconds"] = round(time.monotonic() - started)
    if not report(figures) or figures["kills"] < options.kills:
        return 1
    shutil.rmtree(logs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
