"""Each client fails before it can send: nothing listens at SHUT, and what listens at WEB knows no TLS."""

import asyncio
import http.client
import os
import smtplib
import socket
from contextlib import suppress

import aiohttp
import asyncpg
import psycopg
import psycopg2
import pymysql
import requests

SHUT, WEB, MAIL = (int(os.environ[name]) for name in ("SHUT", "WEB", "MAIL"))
DSN = f"postgresql://postgres@127.0.0.1:{SHUT}/postgres"


def failing(road):
    def take():
        with suppress(Exception):
            road()

    return take


async def post():
    async with aiohttp.ClientSession() as session:
        await session.post(f"http://127.0.0.1:{SHUT}/teas")


def start_tls():
    with smtplib.SMTP("127.0.0.1", MAIL, "localhost") as client:
        client.starttls()


refused = failing(lambda: requests.post(f"https://127.0.0.1:{SHUT}/teas?q=1", timeout=5))
plain = failing(lambda: requests.post(f"http://127.0.0.1:{SHUT}/teas", timeout=5))
handshake = failing(lambda: requests.get(f"https://127.0.0.1:{WEB}/teas", timeout=1))
proxy = failing(lambda: requests.post("https://127.0.0.2/teas", proxies={"https": f"http://127.0.0.1:{SHUT}"}))
by_aiohttp = failing(lambda: asyncio.run(post()))
by_http_client = failing(lambda: http.client.HTTPSConnection("127.0.0.1", SHUT).connect())
mail = failing(lambda: smtplib.SMTP("127.0.0.1", SHUT))
mail_with_tls = failing(start_tls)
by_psycopg = failing(lambda: psycopg.connect(DSN))
by_psycopg2 = failing(lambda: psycopg2.connect(host="127.0.0.1", port=SHUT))
by_asyncpg = failing(lambda: asyncio.run(asyncpg.connect(DSN)))
by_pymysql = failing(lambda: pymysql.connect(host="127.0.0.1", port=SHUT))
# The flag keeps a resolver from being asked.
no_such_name = failing(lambda: socket.getaddrinfo("teas.invalid", 80, flags=socket.AI_NUMERICHOST))
only_a_lookup = failing(lambda: socket.getaddrinfo("teas.invalid", None, flags=socket.AI_NUMERICHOST))
bad_dsn = failing(lambda: psycopg.connect("no dsn"))
