"""Writes TPC-H or TPC-DS as a folder of Parquet for each table, and its queries.

python generate.py tpch|tpcds SCALE FOLDER, with python-duckdb 0.10.2: later versions do not have the generators built in.
"""
import math, sys
from pathlib import Path

import duckdb

suite, scale, folder = sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])
pieces = math.ceil(scale) if suite == "tpch" else 1
for piece in range(pieces):
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute(f"CALL dbgen(sf={scale}, children={pieces}, step={piece})" if suite == "tpch" else f"CALL dsdgen(sf={scale})")
    for (table,) in db.execute("SHOW TABLES").fetchall():
        (folder / table).mkdir(parents=True, exist_ok=True)
        db.execute(f"COPY {table} TO '{folder / table}/part-{piece}.parquet' (FORMAT parquet)")
(folder / "queries").mkdir(exist_ok=True)
for number, sql in db.execute(f"FROM {suite}_queries()").fetchall():
    # AT has since become a keyword.
    (folder / f"queries/q{number:02}.sql").write_text(sql.replace(" AT,", ' "AT",'))
