"""Ways to end a transaction. The road `DRIVER.WAY` calls the function WAY with a new connection of DRIVER."""

import inspect
import os
import sqlite3
from contextlib import closing, suppress

INSERT, DOUBLE = "INSERT INTO cups VALUES (NULL)", "INSERT INTO cups VALUES (1), (1)"
CREATE = "CREATE TABLE IF NOT EXISTS cups (size INTEGER UNIQUE)"
MULTI_STATEMENTS = 1 << 16
DSN = f"postgresql://postgres@127.0.0.1:{os.environ.get('POSTGRES')}/postgres"


def connect(driver):
    if driver == "sqlite":
        return sqlite3.connect("cups.db")
    if driver == "sqlite_strict":
        return sqlite3.connect("cups.db", autocommit=False)
    module = __import__(driver)
    if driver == "pymysql":
        return module.connect(host="127.0.0.1", port=int(os.environ["MARIADB"]), user="root", database="test")
    if driver == "duckdb":
        return module.connect("cups.duckdb").begin()
    return module.connect(DSN)


def run(connection, *statements):
    for statement in statements:
        (connection if hasattr(connection, "execute") else connection.cursor()).execute(statement)


def __getattr__(road):
    driver, _, name = road.partition(".")
    way = globals().get(name)
    if way is None:
        raise AttributeError(road)

    def take():
        with closing(connect(driver)) as connection:
            if "other" not in inspect.signature(way).parameters:
                return way(connection)
            with closing(connect(driver)) as other:
                return way(connection, other)

    return take


def create(connection):
    run(connection, CREATE)
    connection.commit()


def commit(connection):
    run(connection, INSERT, INSERT)
    connection.commit()


def forget(connection):
    run(connection, INSERT)


def roll_back_then_commit(connection):
    run(connection, INSERT)
    connection.rollback()
    if type(connection).__name__ == "DuckDBPyConnection":
        connection.begin()
    run(connection, INSERT)
    connection.commit()


def commit_by_statement(connection):
    run(connection, INSERT, "/* now; */ commit;")


def roll_back_by_statement(connection):
    run(connection, INSERT, "-- no COMMIT\nROLLBACK")


def commit_after_an_error(connection):
    run(connection, INSERT)
    with suppress(Exception):
        run(connection, DOUBLE)
    connection.commit()


def commit_after_a_typo(connection):
    run(connection, INSERT)
    with suppress(Exception):
        run(connection, "nonsense")
    connection.commit()


def commit_after_a_savepoint(connection):
    run(connection, INSERT, "SAVEPOINT a")
    with suppress(Exception):
        run(connection, DOUBLE)
    run(connection, "ROLLBACK TO SAVEPOINT a", INSERT)
    connection.commit()


def two_at_once(connection, other):
    run(connection, INSERT)
    run(other, INSERT)
    other.commit()


def chain(connection):
    run(connection, INSERT, "COMMIT AND CHAIN", INSERT, "ROLLBACK AND CHAIN", INSERT, "COMMIT")


def blocks(connection):
    with suppress(KeyError), connection:
        run(connection, INSERT)
        raise KeyError
    with connection:
        run(connection, INSERT)


def block(connection):
    with connection:
        run(connection, INSERT)


def autocommit(connection):
    connection.autocommit = True
    run(connection, INSERT)


def autocommit_midway(connection):
    run(connection, INSERT)
    autocommit(connection)


def commit_that_does_nothing(connection):
    connection.autocommit = True
    run(connection, "BEGIN", INSERT)
    connection.commit()


def failed_commit(connection):
    run(connection, "PRAGMA foreign_keys = ON" if isinstance(connection, sqlite3.Connection) else "SELECT 1")
    run(connection, "CREATE TEMP TABLE pots (a INT PRIMARY KEY, b INT REFERENCES pots DEFERRABLE INITIALLY DEFERRED)")
    run(connection, INSERT, "INSERT INTO pots VALUES (1, 2)")
    with suppress(Exception):
        connection.commit()


def no_isolation(connection):
    run(connection, INSERT)
    connection.isolation_level = None
    assert connection.isolation_level is None
    run(connection, INSERT, "SAVEPOINT a", "SAVEPOINT b", INSERT, "RELEASE b", "RELEASE a")


def scripts(connection):
    run(connection, INSERT)
    connection.executescript("BEGIN")
    run(connection, INSERT)
    with suppress(sqlite3.Error):
        connection.executescript("nonsense")
    run(connection, INSERT)


def trigger(connection):
    run(connection, INSERT, "CREATE TRIGGER t AFTER DELETE ON cups BEGIN SELECT 1; END")


def implicit_commits(connection):
    run(connection, INSERT, "CREATE OR REPLACE TABLE pots (a INT)", INSERT, "BEGIN", INSERT)
    connection.begin()
    run(connection, INSERT)
    connection.autocommit(True)
    run(connection, INSERT)


def returning(connection):
    run(connection, f"{INSERT} RETURNING size")
    connection.rollback()
    run(connection, f"{INSERT} RETURNING size")
    with suppress(Exception):
        run(connection, "nonsense")
    connection.commit()


def scripts_in_mysql(connection):
    """Each has a connection of its own, which takes several statements in one text and commits by itself."""
    settings = {"host": connection.host, "port": connection.port, "user": "root", "database": "test"}
    for script in (f"BEGIN; {INSERT}", f"SET @a = 1; {DOUBLE}", f"SET @a = 1; {INSERT}", f"BEGIN; {INSERT}; COMMIT"):
        with (
            type(connection)(**settings, autocommit=True, client_flag=MULTI_STATEMENTS) as other,
            other.cursor() as its,
        ):
            its.execute(script)
            with suppress(Exception):
                while its.nextset():
                    pass


def transaction_blocks(connection):
    with connection.transaction(force_rollback=True):
        run(connection, INSERT)
    with connection.transaction():
        run(connection, INSERT)
        with suppress(KeyError), connection.transaction():
            raise KeyError


def copy(connection):
    for end in (connection.rollback, connection.commit):
        with connection.cursor().copy("COPY cups FROM STDIN") as rows:
            rows.write_row([None])
        end()


def pipeline(connection):
    connection.cursor().executemany("INSERT INTO cups VALUES (%s)", [[None], [None]])
    with connection.pipeline():
        connection.commit()
        run(connection, INSERT)
    connection.commit()


def pipeline_forgotten(connection):
    with connection.pipeline():
        run(connection, INSERT)


def pipeline_endings(connection):
    with connection.pipeline():
        for end in (connection.rollback, connection.commit):
            run(connection, INSERT)
            end()
        transaction_blocks(connection)


def pipeline_under_autocommit(connection):
    connection.autocommit = True
    with connection.pipeline() as pipeline:
        connection.execute(f"{INSERT} RETURNING size").fetchall()
        run(connection, INSERT)
        pipeline.sync()
        with suppress(Exception):
            run(connection, INSERT, "SELECT 1 / 0")
            connection.execute("SELECT 1").fetchall()
        with suppress(Exception):
            pipeline.sync()
        transaction_blocks(connection)
        connection.cursor().executemany("INSERT INTO cups VALUES (%s)", [[None]])


def pipeline_that_fails(connection):
    for connection.autocommit in (False, True):
        with suppress(Exception), connection.pipeline():
            run(connection, INSERT, "SELECT 1 / 0")
        connection.commit()


def by_libpq(connection):
    run(connection, INSERT)
    connection.pgconn.exec_(b"COMMIT")


def two_phases(connection):
    connection.tpc_begin("cups")
    run(connection, INSERT)
    connection.tpc_commit()
    run(connection, INSERT)


def default_duckdb():
    import duckdb

    run(duckdb, CREATE, INSERT, "BEGIN", INSERT)
    duckdb.commit()
    duckdb.begin()
    duckdb.sql(INSERT)
    duckdb.default_connection().rollback()


async def by_asyncpg():
    import asyncpg

    async with asyncpg.create_pool(DSN, min_size=1, max_size=1) as pool:
        await pool.execute(INSERT)
        async with pool.acquire() as connection:
            async with connection.transaction():
                await connection.fetch(INSERT)
            async with connection.transaction():
                await connection.execute(INSERT)
                with suppress(asyncpg.PostgresError):
                    await connection.execute(DOUBLE)
            await connection.execute("BEGIN")
            await connection.execute(INSERT)
        async with pool.acquire() as connection, connection.transaction():
            await connection.executemany(INSERT, [[]])


async def by_psycopg_async():
    import psycopg

    async with await psycopg.AsyncConnection.connect(DSN) as connection:
        async with connection.transaction():
            await connection.execute(INSERT)
        await connection.execute(INSERT)
        await connection.rollback()
        async with connection.pipeline():
            await connection.execute(INSERT)
            await connection.rollback()
        await connection.execute(INSERT)


async def by_aiosqlite():
    import aiosqlite

    async with aiosqlite.connect("cups.db") as connection:
        await connection.execute(INSERT)
        await connection.commit()
        await connection.execute(INSERT)


def by_sqlalchemy():
    import sqlalchemy.orm

    for url in ("sqlite:///cups.db", DSN):
        engine = sqlalchemy.create_engine(url)
        with sqlalchemy.orm.Session(engine) as session:
            session.execute(sqlalchemy.text(INSERT))
        with engine.begin() as connection:
            connection.exec_driver_sql(INSERT)
        engine.dispose()


def by_django():
    from django.conf import settings
    from django.db import connections, transaction

    postgres = {"NAME": "postgres", "USER": "postgres", "HOST": "127.0.0.1", "PORT": os.environ["POSTGRES"]}
    databases = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "cups.db"}}
    databases["postgres"] = {"ENGINE": "django.db.backends.postgresql", **postgres}
    settings.configure(DATABASES=databases)
    for name in databases:
        cursor = connections[name].cursor()
        cursor.execute(INSERT)
        with transaction.atomic(name), transaction.atomic(name):
            cursor.execute(INSERT)
        with transaction.atomic(name):
            cursor.execute(INSERT)
            transaction.set_rollback(True, name)
    connections.close_all()


def by_pymongo():
    import pymongo

    with pymongo.MongoClient("127.0.0.1", int(os.environ["MONGODB"])) as client, client.start_session() as session:
        client.shop.cups.insert_one({}, session=session)
        for end in (session.commit_transaction, session.abort_transaction):
            session.start_transaction()
            client.shop.cups.insert_one({}, session=session)
            end()
