"""Each road to an effect that needs only the standard library. No span may hold the word in SECRET."""
# ruff: noqa: PTH101, PTH102, PTH103, PTH104, PTH105, PTH107, PTH123, PTH211

import asyncio
import concurrent.futures
import contextlib
import csv
import faulthandler
import http.client
import inspect
import logging
import mmap
import multiprocessing
import os
import pickle
import queue
import shutil
import smtplib
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import traceback
import urllib.request
from pathlib import Path

SECRET = "Hunter2"
PEER, WEB, MAIL = (int(os.environ[name]) for name in ("PEER", "WEB", "MAIL"))
WRITE = [sys.executable, "-c", "open('by-child', 'a').write('x')"]

database = sqlite3.connect("teas.db", check_same_thread=False, isolation_level=None)
database.execute("CREATE TABLE teas (name)")
log = logging.getLogger("roads")
log.addHandler(logging.FileHandler("early.log"))
early = open("early.txt", "a")  # noqa: SIM115
early_rows = csv.writer(early)
early_socket = socket.create_connection(("127.0.0.1", PEER))
early_program = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
threads = concurrent.futures.ThreadPoolExecutor(1)
processes = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
jobs = queue.Queue()
for name in ("kept", "mode", "doomed", "moved", "mapped", "emptied"):
    Path(name).write_text("text")


def write(name):
    with open(name, "a") as file:
        file.write(SECRET)


def work():
    while True:
        write(jobs.get())
        jobs.task_done()


threading.Thread(target=work, daemon=True).start()


def sqlite_reads():
    database.execute("SELECT * FROM teas WHERE name = ?", [SECRET]).fetchall()
    with contextlib.closing(sqlite3.connect("teas.db")) as another:
        another.cursor().execute("SELECT 1 FROM teas")
        another.executescript("")


def sqlite_writes():
    database.execute("INSERT INTO teas VALUES (?)", [SECRET])
    database.executemany("INSERT INTO teas VALUES (?)", [[SECRET], [SECRET]])
    database.cursor().executescript("SELECT 1; DELETE FROM teas")


def sqlite_factories():
    class Cursor(sqlite3.Cursor):
        def execute(self, *args):
            return super().execute(*args)

    class Connection(sqlite3.Connection):
        pass

    with contextlib.closing(sqlite3.connect("teas.db", factory=Connection)) as connection:
        connection.cursor(Cursor).execute("UPDATE teas SET name = 1")


def sqlite_statement_in_a_statement():
    def rows():
        database.execute("DELETE FROM teas")
        yield [b"1234"]

    database.executemany("INSERT INTO teas VALUES (?)", rows())


def sqlite_backup():
    with contextlib.closing(sqlite3.connect("copy.db")) as copy:
        database.backup(copy)


def sqlite_blob():
    with database.blobopen("teas", "name", 1) as blob:
        blob.write(b"4321")


def files_unchanged():
    Path("kept").read_text()
    open("kept", "a").close()
    os.makedirs(".", exist_ok=True)
    Path("absent").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as unnamed:
        write(f"{folder}/gone")
        unnamed.write(b"x")
    write(os.devnull)
    print("to a standard stream", flush=True)
    Path("__pycache__").mkdir(exist_ok=True)
    for name in ("cpython-311.pyc", "cpython-39.opt-1.pyc.1403", "cpython-312-pytest-8.3.2.pyc", "pypy310.pyc"):
        write(f"__pycache__/cached.{name}")


def files_changed():
    write("new")
    os.chmod("mode", 0o600)
    os.remove("doomed")
    os.rename("moved", "arrived")
    os.mkdir("folder")
    os.symlink("kept", "link")
    open("emptied", "w").close()
    with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:1] = b"T"


def file_beside_byte_code():
    for name in ("state.json", "state.pyc", "state.cpython-311.pyc.json"):
        write(f"__pycache__/{name}")


def files_by_a_passing_name():
    os.link("kept", "kept.tmp")
    write("kept.tmp")
    os.remove("kept.tmp")


def files_lent_to_native_code():
    faulthandler.dump_traceback(early)
    log.handlers[0].stream.fileno()


def file_that_stays_mapped():
    global lasting_map
    with open("mapped", "r+b") as file:
        lasting_map = mmap.mmap(file.fileno(), 0)


def sqlite_journal_mode():
    with contextlib.closing(sqlite3.connect("teas.db")) as another:
        another.execute("PRAGMA journal_mode = WAL").fetchall()


def files_by_a_method_taken_earlier():
    early_rows.writerow([SECRET])


def files_replaced_whole():
    with tempfile.NamedTemporaryFile(dir=".", delete=False) as file:
        file.write(b"text")
    os.replace(file.name, "kept")


def files_by_descriptor():
    folder = os.open("folder", os.O_RDONLY)
    os.close(os.open("inner", os.O_CREAT | os.O_WRONLY, dir_fd=folder))
    os.close(folder)
    os.write(early.fileno(), b"x")
    shutil.copy("kept", "copied")


def files_opened_earlier():
    log.error(SECRET)
    log.error(SECRET)
    early.write("stays in the buffer")


def thread():
    started = threading.Thread(target=write, args=["by-thread"])
    started.start()
    started.join()


def thread_pool_and_queue():
    threads.submit(write, "by-pool").result()
    jobs.put("by-worker")
    jobs.join()


def program_with_a_file_for_output():
    subprocess.run(["true"], stdout=early, stderr=sys.stderr)


def programs():
    subprocess.run(["git", "-c", f"a.b={SECRET}", "--no-pager", "version", f"--{SECRET}"], capture_output=True)
    subprocess.run(f"true; echo {SECRET}", shell=True, capture_output=True)
    os.putenv("PUT", "behind the back of os.environ")
    subprocess.run(["printenv", "PUT"], check=True, capture_output=True)
    assert os.system("false") != 0
    os.waitpid(os.posix_spawnp("true", ["true"], os.environ), 0)
    assert subprocess.run(["/usr/bin/env"], env={"A": "b"}, capture_output=True).stdout == b"A=b\n"


def spawn_with_files_for_output():
    opening = (os.POSIX_SPAWN_OPEN, 1, "output", os.O_WRONLY | os.O_CREAT, 0o600)
    actions = [opening, (os.POSIX_SPAWN_DUP2, early.fileno(), 2)]
    os.waitpid(os.posix_spawnp("true", ["true"], os.environ, file_actions=actions), 0)


async def program_by_asyncio():
    await (await asyncio.create_subprocess_exec("true")).wait()


def program_started_earlier():
    early_program.stdin.write(b"x")
    early_program.stdin.flush()


def python_child():
    subprocess.run(WRITE, check=True)


def python_behind_a_script():
    subprocess.run(["sh", "-c", '"$@"; true', "sh", *WRITE], check=True)


def python_that_a_launcher_becomes():
    subprocess.run(["nice", *WRITE], check=True)


def fork():
    child = os.fork()
    if not child:
        write("by-child")
        os._exit(0)
    os.waitpid(child, 0)


def _in_a_process(method):
    child = multiprocessing.get_context(method).Process(target=exec, args=[WRITE[2], {}])
    child.start()
    child.join()


def process_forked():
    _in_a_process("fork")


def process_spawned():
    _in_a_process("spawn")


def process_executor():
    processes.submit(write, "by-child").result()


def process_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.map(write, ["by-child"])


def requests():
    with urllib.request.urlopen(f"http://127.0.0.1:{WEB}/teas/7?key={SECRET}") as answer:
        assert answer.read().startswith(b"00-")
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", WEB)) as connection:
        connection.request("POST", "/teas", SECRET, {"Authorization": SECRET})
        connection.getresponse().read()


def mail():
    with smtplib.SMTP("127.0.0.1", MAIL, local_hostname="here") as client:
        client.sendmail("a@here.test", [f"{SECRET}@there.test"], SECRET)


def sockets():
    with socket.create_connection(("127.0.0.1", PEER)) as peer:
        peer.sendall(b"x")
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.sendto(b"x", ("127.0.0.1", PEER))


def socket_connected_earlier():
    early_socket.send(b"x")
    early_socket.sendall(b"x")


async def socket_by_asyncio():
    _, writer = await asyncio.open_connection("127.0.0.1", PEER)
    writer.write(b"x")
    writer.close()


def behaves_as_untraced():
    assert type(database) is sqlite3.Connection
    assert type(database.execute("BEGIN")) is sqlite3.Cursor
    database.rollback()
    assert pickle.loads(pickle.dumps(os.write)) is os.write
    assert os.open in os.supports_dir_fd
    assert shutil.rmtree.avoids_symlink_attacks
    assert list(inspect.signature(http.client.HTTPConnection.endheaders).parameters)[1] == "message_body"
    try:
        database.execute("SELECT * FROM absent")
    except sqlite3.OperationalError as error:
        assert sys.version_info < (3, 11) or len(traceback.extract_tb(error.__traceback__)) == 1
    with contextlib.suppress(TypeError):
        database.execute()


def native_library():
    Path("native").mkdir()
    Path("native/lmdb.py").touch()
    Path("native/pymysql.py").touch()  # It lacks all that the agent hooks.
    sys.path.append("native")
    __import__("lmdb")
    __import__("pymysql")
