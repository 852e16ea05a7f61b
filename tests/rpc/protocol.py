"""The protocol as protoc and libprotobuf understand it, with none of Kiln's code."""

import socket
import struct
import subprocess
import sys
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

_COMMAND = [f"{sys.prefix}/bin/protoc", "--descriptor_set_out=/dev/stdout", "rpc/wire/rpc.proto"]
_FILES = descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(_COMMAND))
Message = message_factory.GetMessages(_FILES.file)["kiln.rpc.Message"]


def dial(address: str) -> socket.socket:
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


class Peer:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        connection.sendall(b"kiln-rpcP")
        assert self._take(9) == b"kiln-rpcP"

    def _take(self, count: int) -> bytes:
        taken = b""
        while len(taken) < count:
            if not (more := self.connection.recv(count - len(taken))):
                raise ConnectionResetError
            taken += more
        return taken

    def send_frame(self, content: bytes) -> None:
        self.connection.sendall(struct.pack("<I", len(content)) + content)

    def send(self, **body: dict[str, Any]) -> None:
        self.send_frame(Message(**body).SerializeToString())

    def receive(self) -> Any:
        while True:
            message = Message.FromString(self._take(*struct.unpack("<I", self._take(4))))
            if not message.HasField("waiting"):
                return message

    def ask(self, **body: dict[str, Any]) -> Any:
        self.send(**body)
        return self.receive()


def greet(address: str, service: str = "device") -> Peer:
    peer = Peer(dial(address))
    assert peer.ask(hello={"version": 1, "service": service}).welcome.version == 1
    return peer
