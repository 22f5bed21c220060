"""A Python program's `executemany` is a write only if it had a row to send."""

import pytest

from tests.agents.rig import installed
from tests.agents.roads import taking_roads
from tests.databases import mariadb, postgres  # noqa: F401

pytestmark = pytest.mark.slow

DRIVERS = ["sqlite", "psycopg", "psycopg2", "psycopg2-values", "asyncpg", "pymysql"]
INSERTS = {"list": 1, "generator": 1, "empty": 0, "spent": 0}


def test_no_rows_are_no_write(rig, postgres, mariadb):  # noqa: F811
    expected = {f"{driver}.{rows}": count for driver in DRIVERS for rows, count in INSERTS.items()}
    del expected["pymysql.spent"]  # PyMySQL raises.

    with taking_roads(rig, [installed("effects")], "batches", POSTGRES=str(postgres), MARIADB=str(mariadb)) as take:
        names = {road: [span.name for span in rig.trace(take(road))] for road in expected}

    assert {road: found.count("INSERT") for road, found in names.items()} == expected
