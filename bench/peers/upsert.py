"""upsert.py pyiceberg|delta-rs create|upsert|check FOLDER [PARQUET]. An upsert prints its own seconds."""

import sys
import time

import pyarrow.compute as pc
import pyarrow.parquet as pq


class PyIceberg:
    def __init__(self, folder):
        from pyiceberg.catalog.sql import SqlCatalog

        self.catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")

    def create(self, rows):
        self.catalog.create_namespace("shop")
        table = self.catalog.create_table("shop.orders", rows.schema)
        with table.update_spec() as spec:
            spec.add_identity("day")
        table.append(rows)

    def upsert(self, rows):
        self.catalog.load_table("shop.orders").upsert(rows, join_cols=["id"])

    def read(self):
        return self.catalog.load_table("shop.orders").scan(selected_fields=("amount",)).to_arrow()


class DeltaRs:
    def __init__(self, folder):
        import deltalake

        self.delta, self.folder = deltalake, folder

    def create(self, rows):
        self.delta.write_deltalake(self.folder, rows, partition_by=["day"])

    def upsert(self, rows):
        merge = self.delta.DeltaTable(self.folder).merge(rows, "old.id = new.id", source_alias="new", target_alias="old")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def read(self):
        return self.delta.DeltaTable(self.folder).to_pyarrow_table(columns=["amount"])


name, action, folder, *file = sys.argv[1:]
peer = {"pyiceberg": PyIceberg, "delta-rs": DeltaRs}[name](folder)
if action == "check":
    rows = peer.read()
    print(f"{rows.num_rows},{pc.sum(rows['amount'])}")
else:
    start = time.perf_counter()
    getattr(peer, action)(pq.read_table(*file))
    print(time.perf_counter() - start)
