"""The processes under test, and what is done to them."""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

LEASE_SECONDS = 8
# The share of writes that are let be, so that faults also reach the later steps of an apply.
SPARED = 0.5


class Process:
    """A trueup that is started again whenever it has ended. Each life has its own log."""

    def __init__(self, command: list[str], environment: dict[str, str], logs: Path) -> None:
        self.command, self.environment, self.logs = command, environment, logs
        self.lives = 0
        self.frozen_until = 0.0
        self.child = self.start()

    def start(self) -> subprocess.Popen[bytes]:
        self.lives += 1
        with self.log_file().open("w") as log:
            return subprocess.Popen(self.command, env=self.environment, stdin=subprocess.DEVNULL, stderr=log)

    def log_file(self) -> Path:
        return self.logs.with_suffix(f".{self.lives}.log")

    def url(self) -> str:
        """Waits until a server is up."""
        while self.child.poll() is None:
            if found := re.search(r"serving (\S+),", self.log_file().read_text()):
                return found[1]
            time.sleep(0.2)
        raise RuntimeError(self.log_file().read_text())

    def tend(self) -> None:
        if self.frozen_until and time.monotonic() > self.frozen_until:
            self.frozen_until = 0.0
            self.child.send_signal(signal.SIGCONT)
        if self.child.poll() is not None:
            self.child = self.start()

    def is_applying(self, apply: str) -> bool:
        about_it = [line for line in self.log_file().read_text().splitlines() if apply in line]
        return not self.frozen_until and bool(about_it) and "took up an apply" in about_it[-1]

    def freeze(self, seconds: float) -> None:
        self.child.send_signal(signal.SIGSTOP)
        self.frozen_until = time.monotonic() + seconds

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()


class Faults:
    """Only a worker whose apply is writing to the cluster is killed or frozen."""

    def __init__(self, workers: list[Process], postgres: Path, seed: int) -> None:
        self.workers, self.postgres = workers, postgres
        self.random = random.Random(seed)
        self.done: Counter[str] = Counter()
        self.next_freeze = self.after(5, 10)
        self.next_restart = self.after(10, 20)

    def after(self, least: float, most: float) -> float:
        return time.monotonic() + self.random.uniform(least, most)

    def strike(self, apply: str | None) -> None:
        """`apply` has just written to the cluster."""
        if time.monotonic() > self.next_restart:
            self.restart_postgres()
            self.next_restart = self.after(20, 40)
            return
        time.sleep(self.random.uniform(0, 0.05))
        victim = next((worker for worker in self.workers if apply and worker.is_applying(apply)), None)
        if not victim or self.random.random() < SPARED:
            return
        if time.monotonic() > self.next_freeze:
            victim.freeze(LEASE_SECONDS + self.random.uniform(1, 7))
            self.next_freeze = self.after(15, 25)
            self.done["freezes"] += 1
        else:
            victim.kill()
            self.done["kills"] += 1

    def restart_postgres(self) -> None:
        mode = self.random.choice(["fast", "immediate"])
        owner = self.postgres.stat().st_uid if os.geteuid() == 0 else None
        command = ["pg_ctl", "restart", "--pgdata=data", "--log=postgres.log", "--silent", f"--mode={mode}"]
        subprocess.run(command, cwd=self.postgres, user=owner, check=True)
        self.done[f"restarts of Postgres ({mode})"] += 1
