"""Which of the agent's functions is called, with the agent and the module, once the program has imported a module."""

# A value is `file:function`, or a file whose function is `adapt`.
ADAPTERS = {
    "opentelemetry.trace": "provider",
    "opentelemetry.sdk.trace": "sdk",
    "opentelemetry.instrumentation.utils": "provider:adapt_instrumentation",
    "fastapi.telemetry._runtime": "fastapi",
    "mcp.server.lowlevel.server": "mcp1",
    "fastmcp.server.telemetry": "mcp1",
    "fastmcp_tasks.creation": "mcp_tasks",
    "pygls.protocol.json_rpc": "lsp",
    "pylsp_jsonrpc.endpoint": "lsp",
    "queue": "queues",
    "asyncio": "queues",
    "threading": "handover:adapt_threading",
    "http.server": "serving.servers:http_server",
    "socketserver": "serving.servers:socketserver",
    "wsgiref.handlers": "serving.servers:wsgiref",
    "gunicorn.http.wsgi": "serving.servers:gunicorn",
    "gunicorn.workers.base": "serving.servers:gunicorn_worker",
    "waitress.task": "serving.servers:waitress",
    "cheroot.wsgi": "serving.servers:cheroot",
    "uvicorn.config": "serving.servers:uvicorn",
    "hypercorn.app_wrappers": "serving.servers:hypercorn",
    "aiohttp.web_protocol": "serving.servers:aiohttp",
    "tornado.web": "serving.servers:tornado",
    "flask": "serving.frameworks:flask",
    "django.core.handlers.base": "serving.frameworks:django_routes",
    "django.core.handlers.wsgi": "serving.frameworks:django_wsgi",
    "django.core.handlers.asgi": "serving.frameworks:django_asgi",
    "starlette.applications": "serving.frameworks:starlette",
    "celery.app.trace": "serving.jobs:celery",
    "tempfile": "random_names:tempfile",
    "django.core.files.storage": "random_names:django",
}
ONE_SHOT_ADAPTERS = {"argparse": "cli", "click.core": "cli", "typer._click.core": "cli"}
MEASURING_ADAPTERS = {"coverage.control": "measuring"}  # Under `--code-coverage`.

# The adapters that see effects, by family. One that fails withdraws its family. `NATIVE` always does.
NATIVE = "work:withdraw_native"
# A database that runs in the process writes its files in native code too.
_EMBEDDED = dict.fromkeys(["apsw", "pysqlite3", "sqlcipher3", "libsql", "adbc_driver_manager", "lancedb"], NATIVE)
_EMBEDDED |= dict.fromkeys(["lmdb", "plyvel", "rocksdict", "_dbm", "_gdbm", "sqlean"], NATIVE)
WATCHERS = {
    "db": {
        "_sqlite3": "watchers.sql:sqlite",
        "psycopg": "watchers.postgres:psycopg",
        "psycopg2": "watchers.postgres:psycopg2",
        "psycopg2.extras": "watchers.postgres:psycopg2_extras",
        "asyncpg": "watchers.postgres:asyncpg",
        "pymysql": "watchers.sql:pymysql",
        "duckdb": "watchers.sql:duckdb",
        "redis.client": "watchers.stores:redis",
        "redis.asyncio.client": "watchers.stores:redis",
        "pymongo": "watchers.stores:pymongo",
        **dict.fromkeys(["MySQLdb", "_mysql_connector", "mariadb", "pyodbc", "pymssql", "oracledb"], NATIVE),
        **dict.fromkeys(["cx_Oracle", "pylibmc"], NATIVE),
        **_EMBEDDED,
    },
    "http": {
        "http.client": "watchers.http:http_client",
        "urllib3.connectionpool": "watchers.http:urllib3",
        "httpcore": "watchers.http:httpcore",
        "httpcore2": "watchers.http:httpcore",
        "aiohttp.client": "watchers.http:aiohttp",
        **dict.fromkeys(["pycurl", "curl_cffi", "primp"], NATIVE),
    },
    "message": {
        "smtplib": "watchers.messages:smtplib",
        "kombu.messaging": "watchers.messages:kombu",
        "rq": "serving.jobs:rq",
        **dict.fromkeys(["confluent_kafka", "zmq", "pulsar"], NATIVE),
    },
    "file": {
        "ctypes": "watchers.foreign:ctypes",
        "lxml.etree": "watchers.savers:lxml",
        "readline": "watchers.savers:readline",
        **dict.fromkeys(["h5py", "netCDF4", "pygit2", "polars", "pyarrow._parquet"], NATIVE),
        **_EMBEDDED,
    },
    "process": {
        "subprocess": "watchers.processes:subprocess",
        "multiprocessing.process": "watchers.pools:process",
        "multiprocessing.pool": "watchers.pools:pool",
        "multiprocessing.queues": "watchers.pools:queues",
        "multiprocessing.connection": "watchers.pools:connection",
        "concurrent.futures.process": "watchers.pools:executor",
    },
    "rpc": {"grpc._channel": "watchers.messages:grpc", "grpc.aio._channel": "watchers.messages:grpc"},
    "connect": {
        "socket": "watchers.sockets:socket",
        "ssl": "watchers.sockets:ssl",
        "uvloop": "watchers.uvloop",
    },
}


def families_of(module: str) -> list[str]:
    return [family for family, modules in WATCHERS.items() if module in modules]
