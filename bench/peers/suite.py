"""What the engines in Python share: the order that the first argument names, and the timing of its queries."""
import csv, json, sys, time
from pathlib import Path

order = json.loads(Path(sys.argv[1]).read_text())


def time_queries(rows_of):
    seconds = {}
    for name, sql in order["queries"].items():
        start = time.perf_counter()
        columns, rows = rows_of(sql)
        seconds[name] = time.perf_counter() - start
        with open(Path(order["answers"], f"{name}.csv"), "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([columns, *rows])
    print(json.dumps(seconds))
