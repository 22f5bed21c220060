"""Writes collector/effects/sql_functions.json: `python -m tools.write_sql_functions POSTGRESQL MYSQL MARIADB`.

Each argument is the command of a client that reads SQL and prints bare rows, such as `psql -At` or `mysql -N`. The
servers say which functions they come with. PostgreSQL's must be a scratch one, with pgvector and PostGIS at hand.
"""

import json
import re
import shlex
import sqlite3
import subprocess
import sys

from collector.effects.sql_routines import TABLE

EXTENSIONS = (
    "citext cube earthdistance fuzzystrmatch hstore intarray isn ltree pg_stat_statements pg_trgm pgcrypto pgstattuple"
    " postgis seg tsm_system_rows tsm_system_time unaccent uuid-ossp vector"
)
# PostgreSQL lets only a volatile function write. These are volatile, and change no data.
VOLATILE_READS = (
    "random|random_normal|setseed|array_sample|array_shuffle|bernoulli|system|system_rows|system_time|clock_timestamp"
    "|timeofday|current_query|currval|lastval|set_config|set_limit|gen_.*|uuid.*|pgp_.*|pgstat.*|st_.*|txid_status"
    "|lo_(open|close|get|lseek.*|tell.*)|loread|pg_.*_size|pg_.*_lsn|pg_(try_)?advisory_.*|pg_sleep.*|pg_.*blocking_pids"
    "|pg_(get|is|ls|read|control|current|last|partition|show|xact|stat_get)_.*|pg_stat_(file|statements|clear_snapshot)"
    "|pg_lock_status|pg_sequence_last_value|pg_export_snapshot|pg_.*collation_actual_version|pg_relpages"
    "|pg_stat_statements_info|pg_ident_file_mappings|pg_hba_file_rules|pg_prepared_xact"
)
FUNCTIONS = f"""
SELECT proname FROM pg_proc
WHERE pronamespace::regnamespace::text <test> 'public'
    AND NOT (prorettype || proargtypes::oid[]) && '{{internal,cstring,trigger}}'::regtype[]::oid[]
    AND proname NOT LIKE '%\\_to\\_xml%'  -- These read the tables that a text names.
GROUP BY proname HAVING bool_and(provolatile <> 'v') OR proname ~ '^({VOLATILE_READS})$';
"""
POSTGRESQL = f"""
{FUNCTIONS.replace("<test>", "<>")}
SELECT word FROM pg_get_keywords() WHERE catcode <> 'U';
SELECT typname FROM pg_type WHERE typtype = 'b' AND typcategory <> 'A';  -- A cast may be written as a call.
"""
MYSQL = """
SELECT topic.name FROM mysql.help_topic topic JOIN mysql.help_category category USING (help_category_id)
WHERE category.name REGEXP 'Functions|Operators|Constructors|Data Types|XML|GTID'
    AND category.name <> 'Loadable Functions';
SELECT word FROM information_schema.keywords WHERE reserved;
"""
MARIADB = "SELECT `function` FROM information_schema.sql_functions;"


def names_from(client: str, query: str) -> set[str]:
    """A topic of MySQL's help may have more than the name, as `IF FUNCTION` does."""
    rows = subprocess.run(shlex.split(client), input=query, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {name.lower() for name in re.findall(r"^\w+", rows, re.MULTILINE)}


def main(postgresql: str, mysql: str, mariadb: str) -> None:
    names_from(postgresql, "".join(f'CREATE EXTENSION IF NOT EXISTS "{name}";' for name in EXTENSIONS.split()))
    of_sqlite = sqlite3.connect(":memory:").execute("SELECT name FROM pragma_function_list WHERE name GLOB '[a-z]*'")
    functions = {
        "postgresql": names_from(postgresql, POSTGRESQL),
        "extensions": names_from(postgresql, FUNCTIONS.replace("<test>", "=")),
        "mysql": names_from(mysql, MYSQL) | names_from(mariadb, MARIADB),
        "sqlite": {name for (name,) in of_sqlite},
    }
    TABLE.write_text(json.dumps({system: sorted(names) for system, names in functions.items()}, indent=0) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
