"""Watching a run from outside: the processes that it leaves, and the connections that it must not make."""

import socket
import time

import psutil


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Decoy:
    """A port on loopback, and a `shell` whose variables would sample out every span, or send it or a request there."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        proxies = ("http_proxy", "https_proxy", "HTTPS_PROXY", "grpc_proxy")
        self.shell = dict.fromkeys([*proxies, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], url)
        self.shell |= {"OTEL_TRACES_SAMPLER": "always_off", "no_proxy": "", "NO_PROXY": ""}

    def was_called(self):
        """Ask once, after the run."""
        with self._listener:
            try:
                self._listener.accept()[0].close()
            except BlockingIOError:
                return False
        return True
