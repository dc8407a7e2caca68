"""pyiceberg as the other reader and writer. It answers one line of JSON with another, since it is slow to start."""

import datetime
import decimal
import json
import sys
import uuid

import pyarrow
from pyiceberg import expressions
from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable

# What the Python in a test's request may name.
NAMES = {
    "date": datetime.date,
    "time": datetime.time,
    "datetime": datetime.datetime,
    "UTC": datetime.timezone.utc,
    "Decimal": decimal.Decimal,
    "UUID": uuid.UUID,
    "pa": pyarrow,
    **vars(expressions),
}


def open_catalog(request):
    return load_catalog("test", **request["catalog"], **request["storage"])


def open_table(request):
    if "file" in request:
        return StaticTable.from_metadata(request["file"], request["storage"])
    return open_catalog(request).load_table(request["table"])


def answer(request):
    """Runs the request's statements, and gives what they leave in `result`."""
    scope = {**NAMES, "catalog": lambda: open_catalog(request), "table": lambda: open_table(request)}
    exec(request["code"], scope)
    return scope.get("result")


for line in sys.stdin:
    try:
        reply = {"result": answer(json.loads(line))}
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(reply, default=str), flush=True)
