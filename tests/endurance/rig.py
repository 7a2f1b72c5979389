"""A daemon in a temporary home, called through stock grpcio."""

import argparse
import contextlib
import json
import os
import resource
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, message_factory


def arguments(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default="build")
    return parser


def load_protocol(build):
    """The methods by name, and the message classes by full name."""
    file = descriptor_pb2.FileDescriptorSet.FromString((build / "proto/little.descriptor").read_bytes()).file[0]
    return {method.name: method for method in file.service[0].method}, message_factory.GetMessages([file])


def weights_of(seed, units):
    return np.random.default_rng(seed).normal(size=(units, units)) / np.sqrt(units)


def training(model, save, iterations, **more):
    return dict(kind="train", model=model, save=save, task="minimize", cost="(mean - 0.2)^2", iterations=iterations,
                **more)


def frame(kind, flags, stream, payload):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def raw_calls(method, message, count, ends=True):
    """HTTP/2 frames, for a client that no library would let one be."""
    headers = {":method": "POST", ":scheme": "http", ":path": f"/little.v1.Little/{method}",
               "content-type": "application/grpc"}
    block = b"".join(bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode()
                     for name, value in headers.items())
    body = struct.pack(">BI", 0, len(message)) + message
    return b"".join(frame(1, 4, stream, block) + frame(0, ends, stream, body) for stream in range(1, 2 * count, 2))


class Daemon:
    def __init__(self, build, *flags, environment=None):
        self.build, self.flags = build, flags
        self.folder = Path(tempfile.mkdtemp(prefix="little-"))
        self.home = self.folder / "home"
        self.socket = str(self.home / "little.sock")
        self.environment = environment or {}
        self.methods, self.messages = load_protocol(build)
        self.process = self.channel = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        status = self.stop() if self.process else 0
        if failure or status:
            print(*(self.folder / "log").read_text().splitlines()[-60:], sep="\n")
        subprocess.run(["rm", "-rf", self.folder], check=True)
        assert failure or status == 0, f"littled ended with {status}"

    def launch(self):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen([self.build / "littled", "--home", self.home, *self.flags], stderr=log,
                                            env=os.environ | self.environment)

    def start(self):
        self.launch()
        while True:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.socket) == 0:
                    return self.reconnect()
            time.sleep(0.002)

    def reconnect(self):
        self.channel = grpc.insecure_channel(f"unix:{self.socket}", [("grpc.use_local_subchannel_pool", 1)])

    def raw_connection(self, address=None):
        """One that has said hello and opened its windows wide."""
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        connection = socket.socket(socket.AF_INET if address else socket.AF_UNIX)
        connection.connect(address or self.socket)
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, struct.pack(">HI", 4, 1 << 30))
                           + frame(8, 0, 0, struct.pack(">I", 1 << 30)))
        return connection

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        status, self.process = self.process.wait(60), None
        return status

    def call(self, method, /, **fields):
        """Sends one message. Returns the reply, or the list of them."""
        kind = self.methods[method]
        request, reply = self.messages[kind.input_type[1:]], self.messages[kind.output_type[1:]]
        stub = self.channel.unary_stream(f"/little.v1.Little/{method}", request.SerializeToString, reply.FromString)
        replies = list(stub(request(**fields), timeout=120))
        return replies if kind.server_streaming else replies[0]

    def put(self, name, weights):
        chunk = dict(name="weights", type="FLOAT64", shape=weights.shape, data=weights.tobytes())
        return self.call("PutItem", item=dict(name=name), chunks=[chunk])

    def arrays(self, method, /, **fields):
        """The bytes of each array in a stream of replies."""
        found, name = {}, None
        for chunk in (chunk for part in self.call(method, **fields) for chunk in part.chunks):
            name = chunk.name or name
            found[name] = found.get(name, b"") + chunk.data
        return found

    def summary(self, job):
        return json.loads(self.call("GetResult", job=job, summary_only=True)[0].summary_json)

    def listing(self, method, field, **fields):
        token = ""
        while True:
            page = self.call(method, page_size=1000, page_token=token, **fields)
            yield from getattr(page, field)
            if not (token := page.next_page_token):
                return

    def wait(self, job):
        return self.call("WatchJob", job=job)[-1].job

    def check(self):
        problems = self.call("CheckStore").problems
        assert not problems, problems

    def megabytes(self, field="VmRSS"):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


@contextlib.contextmanager
def refusal(code, cause):
    try:
        yield
    except grpc.RpcError as error:
        assert error.code() == code and cause in error.details(), error
    else:
        raise AssertionError(f"no refusal for '{cause}'")
