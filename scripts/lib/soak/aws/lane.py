"""A trueup of its own: a database, a server that only answers requests, and workers that meet the faults."""

import base64
import os
import random
import secrets
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from ..clients import Trueup
from ..faults import LEASE_SECONDS, Process
from .cable import Cable
from .moto import Stage

KILL, SIGTERM, OUTAGE = "kills", "SIGTERMs", "outages of Postgres"


class Lane:
    def __init__(self, name: str, binary: str, scratch: Path, logs: Path) -> None:
        superuser = os.environ["TRUEUP_TEST_DATABASE_URL"]
        subprocess.run(["psql", "--quiet", "--command", f"CREATE DATABASE {name}", superuser], check=True)
        self.name, self.binary, self.logs = name, binary, logs
        self.environment = {
            "PATH": os.environ["PATH"],
            "DATABASE_URL": urlsplit(superuser)._replace(path=name).geturl(),
            "TRUEUP_ADMIN_TOKEN": secrets.token_hex(16),
            "TRUEUP_KEY": base64.b64encode(secrets.token_bytes(32)).decode(),
            "TRUEUP_DATA_DIR": str(scratch / name),
            "TRUEUP_PLUGIN_DIR": os.environ["TRUEUP_TEST_PLUGINS"],
        }
        self.cable = Cable(self.environment["DATABASE_URL"])
        self.workers: list[Process] = []
        self.lock = threading.Lock()
        command = [binary, "serve", "--workers=0", "--listen=127.0.0.1:0"]
        self.server = Process(command, self.environment, logs / f"{name}-server")

    def start(self, workers: int) -> Trueup:
        trueup = Trueup(self.server.url(), self.environment["TRUEUP_ADMIN_TOKEN"])
        environment = self.environment | {"DATABASE_URL": self.cable.url}
        for number in range(workers):
            self.workers.append(
                Process([self.binary, "worker"], environment, self.logs / f"{self.name}-worker{number}")
            )
        return trueup

    def tend(self) -> None:
        with self.lock:
            for worker in self.workers:
                worker.tend()

    def holder(self, apply: str) -> Process:
        """The worker that was the last to take up an apply. A line of a log starts with its time."""

        def took_it_up(worker: Process) -> str:
            lines = worker.log_file().read_text().splitlines()
            return max((line for line in lines if apply in line and "took up an apply" in line), default="")

        return max(self.workers, key=took_it_up)

    def strike(self, fault: str, apply: str, stage: Stage, chance: random.Random) -> None:
        """The answers come before or after the lease has run out, and during or after an outage."""
        answers = threading.Timer(chance.uniform(1, 3 * LEASE_SECONDS), stage.released.set)
        answers.daemon = True
        if fault == KILL:
            stage.abandoned = True
            self.holder(apply).kill()
            stage.released.set()
        elif fault == SIGTERM:
            self.holder(apply).child.terminate()
            answers.start()
        else:
            self.cable.is_cut = True
            answers.start()
            time.sleep(chance.uniform(2, 2.5 * LEASE_SECONDS))
            self.cable.is_cut = False

    def stop(self) -> None:
        with self.lock:
            for process in (self.server, *self.workers):
                process.kill()
            self.workers.clear()
