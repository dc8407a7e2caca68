"""Has delta-rs write a table's history into FOLDER/table, and its own reading of each version into FOLDER/N.parquet."""
import datetime as dt
import os
import random
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake

folder = sys.argv[1]
path = f"{folder}/table"
pick = random.Random(17).choice
NOON = dt.datetime(2024, 2, 29, 12, 0, 0, 999)
KEYS = {
    "text": (pa.string(), ["a b/c=100%", "東京", "007", None]),
    "day": (pa.date32(), [dt.date(1969, 12, 31), dt.date(2024, 2, 29)]),
    "moment": (pa.timestamp("us", "UTC"), [NOON, None]),
    "price": (pa.decimal128(9, 2), [Decimal("1.50")]),
    "flag": (pa.bool_(), [True, False]),
}
VALUES = {
    "note": (pa.string(), ["x" * 100, "", None]),
    "local": (pa.timestamp("us"), [NOON, NOON.replace(year=1960)]),
    "large": (pa.decimal128(30, 2), [Decimal("1234567890123456789012345.67"), None]),
    "ratio": (pa.float64(), [float("nan"), 0.1]),
    "raw": (pa.binary(), [b"\xff\x00"]),
    "items": (pa.list_(pa.struct([("n", pa.int16())])), [[{"n": 1}, None], [], None]),
    "tags": (pa.map_(pa.string(), pa.int32()), [[("k", 1)], None]),
}


def rows(first, **more):
    columns = {name: pa.array([pick(values) for _ in range(8)], kind) for name, (kind, values) in {**VALUES, **KEYS, **more}.items()}
    return pa.table({"id": range(first, first + 8), **columns})


def record():
    table = DeltaTable(path)
    read = QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all()
    pq.write_table(pa.table(read), f"{folder}/{table.version()}.parquet")
    return table


STRUCTS = {"delta.checkpoint.writeStatsAsJson": "false", "delta.checkpoint.writeStatsAsStruct": "true"}
write_deltalake(path, rows(0), partition_by=list(KEYS), configuration=STRUCTS)
record()
write_deltalake(path, rows(8), mode="append")
record().delete("id % 3 = 0")
record().create_checkpoint()
write_deltalake(path, rows(16, added=(pa.int8(), [1, 2])), mode="append", schema_mode="merge")
record().update(new_values={"note": "changed"}, predicate="id = 10")
record().restore(3)
record()
sys.stdout.flush()
# Its threads can abort the interpreter as that shuts down.
os._exit(0)
