"""Finding the daemon, and calling it."""
import ipaddress
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import grpc

from ._wire import METHODS, SERVICE, message_type

PathName = str | os.PathLike[str]

# A proxy would see the token of a plain-text call.
_PLAIN = [("grpc.enable_http_proxy", 0), ("grpc.default_authority", "localhost")]
# A new client connects at once, whatever became of an earlier one.
_FRESH = [("grpc.use_local_subchannel_pool", 1)]


class LittleError(Exception):
    """A refusal or a failure. `status` is the name of its gRPC status, such as "NOT_FOUND"."""

    def __init__(self, message: str, status: str = "UNKNOWN") -> None:
        super().__init__(message)
        self.status = status


def _own_daemon() -> str:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    path = Path(os.environ.get("LITTLE_HOME") or Path(state, "little"), "little.sock").absolute()
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(str(path)) == 0:
            return f"unix:{path}"
    try:
        start = subprocess.run(["little", "daemon", "start"], capture_output=True, text=True)
    except FileNotFoundError:
        raise LittleError("the daemon is not running, and there is no 'little' on PATH to start it",
                          "UNAVAILABLE") from None
    if start.returncode:
        raise LittleError(start.stderr.strip(), "UNAVAILABLE")
    return f"unix:{path}"


def _is_loopback(server: str) -> bool:
    host = server.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Connection:
    def __init__(self, server: str | None, token_file: PathName | None, ca_file: PathName | None) -> None:
        server = server or os.environ.get("LITTLE_SERVER") or _own_daemon()
        token_file = token_file or os.environ.get("LITTLE_TOKEN_FILE")
        ca_file = ca_file or os.environ.get("LITTLE_CA_FILE")
        local = server.startswith("unix:")
        if local:
            server = "unix:" + quote(os.path.abspath(server.removeprefix("unix:")))  # gRPC reads it as a URI
        elif not server.rpartition(":")[2].isdigit():
            raise ValueError(f"the server must be unix:PATH or HOST:PORT, not '{server}'")
        self._metadata = []
        if token_file and not local:
            self._metadata.append(("authorization", f"Bearer {Path(token_file).read_text().strip()}"))
        if local or (_is_loopback(server) and not ca_file):
            self._channel = grpc.insecure_channel(server, _PLAIN + _FRESH)
        else:
            trusted = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
            self._channel = grpc.secure_channel(server, trusted, _FRESH)

    def close(self) -> None:
        self._channel.close()

    def stream(self, name: str, requests: Iterator[Any], timeout: float | None = None) -> Iterator[Any]:
        """Any method, since on the wire each is a stream both ways. Hangs up when it is left early."""
        method = METHODS[name]
        replies = self._channel.stream_stream(
            f"/{SERVICE}/{name}",
            message_type(method.input_type).SerializeToString,
            message_type(method.output_type).FromString,
        )(requests, timeout=timeout, metadata=self._metadata)
        try:
            yield from replies
        except grpc.RpcError as error:
            raise LittleError(error.details(), error.code().name) from None
        finally:
            replies.cancel()

    def ask(self, name: str, timeout: float | None = None, /, **fields: Any) -> Iterator[Any]:
        return self.stream(name, iter([message_type(METHODS[name].input_type)(**fields)]), timeout)

    def call(self, name: str, /, **fields: Any) -> Any:
        (reply,) = self.ask(name, **fields)
        return reply
