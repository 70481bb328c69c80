"""One apply of many stages in a new account. Each stage meets one fault, and then the account is counted."""

import random
import time
from collections import Counter
from queue import Empty

from ..clients import STUCK_SECONDS, UNFINISHED, Json, StuckError, Trueup
from .lane import KILL, Lane
from .moto import NETWORK, REGION, Account, SlowProxy

MOST_PLANS = 12
PROVIDER = """
provider "aws" {{
  region                  = "{region}"
  access_key              = "soak-access-key"
  secret_key              = "soak-secret-key"
  skip_metadata_api_check = true
  https_proxy             = "{url}"
  endpoints {{
    ec2 = "{url}"
    iam = "{url}"
    sts = "{url}"
  }}
}}
locals {{
  statement = {{ Effect = "Allow", Action = "sts:AssumeRole", Principal = {{ Service = "ec2.amazonaws.com" }} }}
  trust     = jsonencode({{ Version = "2012-10-17", Statement = [local.statement] }})
}}
"""
# A role's identity follows from its name. A VPC's is only known once it exists.
WITH_IDENTITY = {
    "aws_iam_role": 'name = "NAME"\nassume_role_policy = local.trust',
    "aws_vpc": f'cidr_block = "{NETWORK}"\ntags = {{ Name = "NAME" }}',
}
# Nothing can find these again, so they show a result that was thrown away.
WITHOUT_IDENTITY = {"aws_vpc_dhcp_options": 'domain_name = "example.com"\ntags = { Name = "NAME" }'}


class Workload:
    def __init__(self, name: str, faults: list[str], lane: Lane, trueup: Trueup, moto: str, seed: int) -> None:
        self.name, self.faults, self.lane, self.trueup = name, list(faults), lane, trueup
        self.chance = random.Random(f"{seed} {name}")
        self.types = WITH_IDENTITY | ({} if KILL in faults else WITHOUT_IDENTITY)
        self.stages = [f"stage{number}" for number in range(len(faults))]
        self.account = Account(moto)
        self.proxy = SlowProxy(self.account, len(self.types), self.chance.random())
        # These are older than the apply, and otherwise just what it creates.
        self.twins = {self.account.make_vpc(stage) for stage in self.stages[::3]}
        self.tally: Counter[str] = Counter()

    def document(self) -> str:
        text, earlier = PROVIDER.format(region=REGION, url=self.proxy.url), ""
        for stage in self.stages:
            for kind, arguments in self.types.items():
                body = f"{arguments.replace('NAME', stage)}\ndepends_on = [{earlier}]"
                text += f'resource "{kind}" "{stage}" {{\n{body}\n}}\n'
            earlier = ", ".join(f"{kind}.{stage}" for kind in self.types)
        return text

    def run(self) -> Counter[str]:
        try:
            self.converge()
        except StuckError as stuck:
            print(f"stuck: {self.lane.name} {stuck}", flush=True)
            self.tally["stuck jobs"] += 1
        self.compare()
        self.proxy.shutdown()
        return self.tally

    def converge(self) -> None:
        """Ends with a plan that has nothing to do."""
        imports = ""
        replace: list[str] = []
        for _ in range(MOST_PLANS):
            order = {"workspace": self.name, "files": {"main.tf": self.document() + imports}, "replace": replace}
            job = self.plan(order)
            if job["status"] == "ready" and not job["changes"]:
                return
            if job["status"] == "ready":
                job = self.apply(job)
            imports, replace = self.settle(job)
        raise StuckError(f"{self.name} does not converge")

    def plan(self, order: Json) -> Json:
        job, deadline = self.trueup.call("/plans", order), time.monotonic() + STUCK_SECONDS
        while job["status"] in UNFINISHED:
            # A worker that got SIGTERM during the last stage ends only after its apply has.
            self.lane.tend()
            if time.monotonic() > deadline:
                raise StuckError(f"/plans/{job['id']}")
            job = self.trueup.call(f"/plans/{job['id']}?wait=1")
        return job

    def apply(self, plan: Json) -> Json:
        job, deadline = self.trueup.call("/applies", {"plan_id": plan["id"]}), time.monotonic() + STUCK_SECONDS
        while job["status"] in UNFINISHED:
            self.lane.tend()
            try:
                stage = self.proxy.in_flight.get(timeout=1)
            except Empty:
                if time.monotonic() > deadline:
                    raise StuckError(f"/applies/{job['id']}") from None
                job = self.trueup.call(f"/applies/{job['id']}")
                continue
            fault, deadline = self.faults.pop(), time.monotonic() + STUCK_SECONDS
            self.lane.strike(fault, job["id"], stage, self.chance)
            self.tally[fault] += 1
            self.tally["creates in flight at a fault"] += len(self.types)
        return job

    def settle(self, job: Json) -> tuple[str, list[str]]:
        """Does what a person would about each create of unknown outcome: imports its object, or has it made."""
        imports, replace = "", []
        for problem in job["diagnostics"]:
            if problem["severity"] != "error":
                continue
            print(f"{self.lane.name} {self.name}: {problem}", flush=True)
            if problem["code"] != "outcome_unknown":
                self.tally["other failures"] += 1
                continue
            self.tally["creates that needed a person"] += 1
            address = problem["address"]
            if made := [key for key, made_for in self.made().items() if made_for == address]:
                imports += f'import {{\nto = {address}\nid = "{made[0]}"\n}}\n'
            else:
                replace.append(address)
        return imports, replace

    def made(self) -> dict[str, str]:
        return {key: address for key, address in self.account.objects().items() if key not in self.twins}

    def compare(self) -> None:
        made, state = self.made(), self.trueup.call(f"/workspaces/{self.name}/state")
        tracked = {resource["address"]: resource["id"] for resource in state["resources"]}
        wanted = [f"{kind}.{stage}" for stage in self.stages for kind in self.types]
        self.tally["objects in moto"] += len(made)
        self.tally["orphans"] += len(made.keys() - tracked.values())
        self.tally["duplicates"] += len(made) - len(set(made.values()))
        self.tally["missing or wrong objects"] += sum(made.get(tracked.get(it, "")) != it for it in wanted)
