"""Kiln's codec against libprotobuf."""

import random
import subprocess

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from tests.rpc.protocol import Message

SAMPLES = {
    FieldDescriptor.TYPE_INT64: [0, 1, -1, 127, 128, 2**63 - 1, -(2**63)],
    FieldDescriptor.TYPE_ENUM: [0, 1, 32, 100],
    FieldDescriptor.TYPE_BOOL: [False, True],
    FieldDescriptor.TYPE_DOUBLE: [0.0, -0.0, 1.5, float("inf")],
    FieldDescriptor.TYPE_STRING: ["", "a", "é" * 100],
    FieldDescriptor.TYPE_BYTES: [b"", b"\0\xff", bytes(range(256))],
}


def fill(message, dice: random.Random, depth: int = 0) -> None:
    message.SetInParent()
    for field in message.DESCRIPTOR.fields:
        for _ in range(dice.randrange(4 - depth) if field.is_repeated else 1):
            present = getattr(message, field.name)
            if field.message_type:
                fill(present.add() if field.is_repeated else present, dice, depth + 1)
            elif field.is_repeated:
                present.append(dice.choice(SAMPLES[field.type]))
            else:
                setattr(message, field.name, dice.choice(SAMPLES[field.type]))


def random_messages(dice: random.Random) -> list[bytes]:
    encoded = []
    for field in list(Message.DESCRIPTOR.fields) * 30:
        message = Message()
        fill(getattr(message, field.name), dice)
        encoded.append(message.SerializeToString())
    return encoded


def recode(encoded: list[bytes]) -> list[bytes | None]:
    lines = subprocess.check_output(["rpc/wire/recode"], input="".join(it.hex() + "\n" for it in encoded), text=True)
    return [None if line == "malformed" else bytes.fromhex(line) for line in lines.splitlines()]


def by_libprotobuf(encoded: bytes) -> bytes | None:
    try:
        message = Message.FromString(encoded)
    except DecodeError:
        return None
    message.DiscardUnknownFields()
    return message.SerializeToString()


def test_every_message_has_libprotobufs_bytes():
    encoded = random_messages(random.Random(0))
    assert recode(encoded) == encoded


def test_messages_that_are_cut_or_joined_mean_the_same():
    dice = random.Random(1)
    whole = random_messages(dice)
    changed = [it[: dice.randrange(len(it))] for it in whole]
    changed += [it + dice.choice(whole) for it in whole] + [it + it for it in whole]
    assert recode(changed) == list(map(by_libprotobuf, changed))


def test_other_spellings_and_later_fields_are_read():
    unknown = b"\x78\x01" + b"\x79" + bytes(8) + b"\x7a\x01x" + b"\x7d" + bytes(4)
    not_packed = b"\x08\x01\x08\x02\x0a\x01\x03"
    wrong_type = b"\x22\x01x"
    spans = unknown + not_packed + wrong_type
    later_message = b"\xfa\x07\x00"
    assert recode([b"\xba\x01" + bytes([len(spans)]) + spans, later_message]) == [
        Message(spans={"calls": [1, 2, 3]}).SerializeToString(),
        b"",
    ]


def test_nesting_is_bounded():
    def nested(depth: int) -> bytes:
        message = Message()
        value = message.outputs.values.add()
        for _ in range(depth):
            value = value.items.add()
        return message.SerializeToString()

    assert recode([nested(17), nested(40)]) == [nested(17), None]
