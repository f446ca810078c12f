"""Prints the rows of an Avro or a Parquet file, in the spelling of Connect's JSON.

Given a registry's URL too, it reads a file that has a message in Confluent's wire format on each line, in hex.
"""

import base64
import datetime
import decimal
import functools
import io
import json
import math
import sys
import urllib.request

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
MILLISECOND = datetime.timedelta(milliseconds=1)


def spell(value: object) -> object:
    match value:
        case dict():
            return {name: spell(part) for name, part in value.items()}
        case list():
            return [spell(part) for part in value]
        case bytes():
            return base64.b64encode(value).decode()
        case decimal.Decimal():
            sign, digits, _ = value.as_tuple()
            unscaled = int("".join(map(str, digits))) * (-1) ** sign
            return spell(unscaled.to_bytes((unscaled if unscaled >= 0 else ~unscaled).bit_length() // 8 + 1, signed=True))
        case datetime.datetime():
            return (value - EPOCH) // MILLISECOND
        case datetime.date():
            return (value - EPOCH.date()).days
        case datetime.time():
            return spell(datetime.datetime.combine(EPOCH.date(), value, datetime.UTC))
        case float() if not math.isfinite(value):
            return json.dumps(value)
    return value


@functools.cache
def registered(schema_id: int) -> object:
    """Returns a schema without its logical types, since Python's dates and decimals have narrower ranges."""
    with urllib.request.urlopen(f"{sys.argv[2]}/schemas/ids/{schema_id}") as response:
        text = json.load(response)["schema"]
    return json.loads(text, object_hook=lambda node: {k: v for k, v in node.items() if k != "logicalType"})


def read_message(message: bytes) -> object:
    import fastavro

    data = io.BytesIO(message[5:])
    value = fastavro.schemaless_reader(data, registered(int.from_bytes(message[1:5])))
    if message[0] != 0 or data.read():
        raise ValueError(f"not in Confluent's wire format: {message.hex()}")
    return value


if len(sys.argv) > 2:
    with open(sys.argv[1]) as lines:
        rows = [read_message(bytes.fromhex(line)) for line in lines]
elif sys.argv[1].endswith(".avro"):
    import fastavro

    with open(sys.argv[1], "rb") as file:
        rows = list(fastavro.reader(file))
else:
    import pyarrow.parquet

    # By its path, since a thread of Arrow's that lets go of a Python file during the exit can abort the process.
    rows = pyarrow.parquet.ParquetFile(sys.argv[1]).read(use_threads=False).to_pylist(maps_as_pydicts="strict")
for row in rows:
    print(json.dumps(spell(row)))
