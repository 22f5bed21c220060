"""Statements that are run for each of some rows. The road `DRIVER.ROWS` gives DRIVER the rows of that name."""

from contextlib import closing

from transactions import CREATE, DSN, connect, run

INSERT = "INSERT INTO cups VALUES (%s)"
ROWS = {"list": lambda: [[None]], "generator": lambda: ([None] for _ in "ab"), "empty": list, "spent": lambda: iter([])}


def send(driver, rows):
    library, _, function = driver.partition("-")
    with closing(connect(library)) as connection:
        run(connection, CREATE)
        if function:
            from psycopg2.extras import execute_values

            execute_values(connection.cursor(), "INSERT INTO cups VALUES %s", rows)
        else:
            connection.cursor().executemany(INSERT.replace("%s", "?") if library == "sqlite" else INSERT, rows)
        connection.commit()


async def send_by_asyncpg(rows):
    import asyncpg

    connection = await asyncpg.connect(DSN)
    await connection.executemany(INSERT.replace("%s", "$1"), rows)
    await connection.close()


def __getattr__(road):
    driver, _, name = road.partition(".")
    if name not in ROWS:
        raise AttributeError(road)
    rows = ROWS[name]()
    return lambda: send_by_asyncpg(rows) if driver == "asyncpg" else send(driver, rows)
