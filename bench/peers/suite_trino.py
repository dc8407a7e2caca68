"""A suite's queries on one Trino server, which listens on loopback only, and is warm and has table statistics."""
import json, re, shutil, socket, subprocess, time, urllib.request
from pathlib import Path
from suite import order, time_queries

home = Path(order["answers"], "server")
with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
for name, text in {
    "node.properties": f"node.environment=bench\nnode.data-dir={home}/data\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1",
    "jvm.config": "-server\n-Xmx16G\n-XX:+UseG1GC\n-Djdk.attach.allowAttachSelf=true",
    "config.properties": f"http-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\nquery.max-memory-per-node=10GB",
    "catalog/hive.properties": f"connector.name=hive\nhive.metastore=file\nhive.metastore.catalog.dir=file://{home}/metastore\nhive.security=allow-all",
}.items():
    (home / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
    (home / "etc" / name).write_text(text + "\n")


def rows_of(sql):
    # Trino cannot group by an alias, as TPC-H's query 15 does.
    sql = re.sub(r"GROUP BY\s+supplier_no", "GROUP BY l_suppkey", sql)
    headers = {"X-Trino-User": "bench", "X-Trino-Catalog": "hive", "X-Trino-Schema": "tpc"}
    request, rows = urllib.request.Request(f"http://127.0.0.1:{port}/v1/statement", sql.encode(), headers), []
    while request:
        page = json.load(urllib.request.urlopen(request))
        if "error" in page:
            raise OSError(page["error"]["message"])
        rows += page.get("data", [])
        request = page.get("nextUri")
    return [column["name"] for column in page.get("columns", [])], rows


def await_server():
    while True:
        try:
            rows_of("CREATE SCHEMA IF NOT EXISTS tpc")
            # This fails until the server has found itself as a worker.
            return rows_of("CREATE TABLE tpc.ready AS SELECT 1 AS one")
        except OSError as error:
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"Trino did not start: {error}\n{(home / 'log').read_text()[-3000:]}")
            time.sleep(2)


def analyze(table):
    """For its first seconds the server may lose sight of itself again."""
    while True:
        try:
            return rows_of(f"ANALYZE {table}")
        except OSError as error:
            if "No nodes" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(2)


# conda-forge's launcher has no #! line.
server = subprocess.Popen(["sh", shutil.which("trino-server"), "run", f"--etc-dir={home}/etc"], stdout=(home / "log").open("w"), stderr=subprocess.STDOUT)
deadline = time.monotonic() + 600
try:
    await_server()
    for name, folder in order["tables"].items():
        rows_of(f"CREATE TABLE {name} ({order['columns'][name]}) WITH (external_location = 'file://{folder}', format = 'PARQUET')")
        analyze(name)
    time_queries(rows_of)
finally:
    server.terminate()
    server.wait()
