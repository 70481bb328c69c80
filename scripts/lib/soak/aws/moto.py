"""An account on moto, and the slow proxy through which the plugin reaches it."""

import random
import re
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from typing import Any
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

REGION = "eu-west-1"
NETWORK = "10.0.0.0/16"
LATENCY_SECONDS = 0.05
# The share of creates that are held on their way to moto. The others are held on their way back.
HELD_EARLY = 0.25


class Account:
    """A client that shares no code with the plugin."""

    def __init__(self, url: str) -> None:
        self.address, self.id = urlsplit(url).netloc, str(random.SystemRandom().randrange(10**11, 10**12))

    def send(self, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
        with closing(HTTPConnection(self.address, timeout=120)) as connection:
            connection.request("POST", "/", body, headers | {"x-moto-account-id": self.id})
            answer = connection.getresponse()
            return answer.status, answer.read()

    def call(self, service: str, action: str, arguments: dict[str, str] | None = None) -> ElementTree.Element:
        version = {"ec2": "2016-11-15", "iam": "2010-05-08"}[service]
        headers = {
            "Authorization": f"AWS4-HMAC-SHA256 Credential=soak/20300101/{REGION}/{service}/aws4_request, Signature=0",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        status, body = self.send(
            urlencode({"Action": action, "Version": version} | (arguments or {})).encode(), headers
        )
        if status != 200:
            raise RuntimeError(f"{action}: {body.decode()}")
        return ElementTree.fromstring(body)

    def make_vpc(self, name: str) -> str:
        tag = {"ResourceType": "vpc", "Tag.1.Key": "Name", "Tag.1.Value": name}
        arguments = {"CidrBlock": NETWORK} | {f"TagSpecification.1.{key}": value for key, value in tag.items()}
        return self.call("ec2", "CreateVpc", arguments).findtext(".//{*}vpcId", "")

    def objects(self) -> dict[str, str]:
        """By the id of each object that has a name, the address that it was made for."""
        roles = self.call("iam", "ListRoles").iterfind(".//{*}RoleName")
        found = {role.text or "": f"aws_iam_role.{role.text}" for role in roles}
        for kind, action, element in (
            ("aws_vpc", "DescribeVpcs", "vpc"),
            ("aws_vpc_dhcp_options", "DescribeDhcpOptions", "dhcpOptions"),
        ):
            for item in self.call("ec2", action).iterfind(f"{{*}}{element}Set/{{*}}item"):
                if name := item.findtext("{*}tagSet/{*}item/{*}value"):
                    found[item.findtext(f"{{*}}{element}Id", "")] = f"{kind}.{name}"
        return found


@dataclass
class Stage:
    """Creates that run together. They are held until a fault has met them all."""

    actions: set[bytes] = field(default_factory=set)
    released: threading.Event = field(default_factory=threading.Event)
    # Its caller was killed, so a request that has not reached moto never will.
    abandoned: bool = False


class SlowProxy(ThreadingHTTPServer):
    def __init__(self, account: Account, creates_in_a_stage: int, seed: float) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.account, self.creates_in_a_stage, self.seed = account, creates_in_a_stage, seed
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stages: defaultdict[bytes, Stage] = defaultdict(Stage)
        self.in_flight: Queue[Stage] = Queue()
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def relay(self, body: bytes, headers: dict[str, str]) -> tuple[int, bytes] | None:
        time.sleep(LATENCY_SECONDS)
        create = re.match(rb"Action=(Create\w+)&.*(stage\d+)", body)
        if not create:
            return self.account.send(body, headers)
        is_early = random.Random(f"{self.seed} {create.groups()}").random() < HELD_EARLY
        answer = None if is_early else self.account.send(body, headers)
        with self.lock:
            stage = self.stages[create[2]]
            is_first = create[1] not in stage.actions
            stage.actions.add(create[1])
            if is_first and len(stage.actions) == self.creates_in_a_stage:
                self.in_flight.put(stage)
        stage.released.wait()
        if is_first and stage.abandoned:
            return None
        return answer or self.account.send(body, headers)


class Relay(BaseHTTPRequestHandler):
    server: SlowProxy

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if answer := self.server.relay(body, {name: self.headers[name] for name in ("Authorization", "Content-Type")}):
            with suppress(ConnectionError):
                self.send_response(answer[0])
                self.send_header("Content-Length", str(len(answer[1])))
                self.end_headers()
                self.wfile.write(answer[1])

    def log_message(self, format: str, *arguments: Any) -> None:  # noqa: ANN401
        pass
