"""Sees the sockets that no hooked client explains: when they connect, and when a later call sends over them."""

from __future__ import annotations

import _socket
import os

from .. import effects, origin, work
from ..effects import Effect
from . import http

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..agent import Agent


_UNSAFE_METHODS = (b"POST ", b"PUT ", b"PATCH ", b"DELETE ")
_LONGEST_LINE = 8192
_peers: dict[int, tuple[int, Any]] = {}  # By descriptor, the inode and address of each such socket.


def socket(agent: Agent, module: ModuleType) -> None:
    for name in ("connect", "connect_ex"):
        effects.notices(_socket.socket, name, "connect", _connecting)
    for name in ("send", "sendall"):
        effects.notices(_socket.socket, name, "connect", _sending_bytes)
    effects.notices(_socket.socket, "sendto", "connect", lambda peer, *args: _sending_to(peer, args[-1]))
    if hasattr(_socket.socket, "sendmsg"):
        effects.notices(_socket.socket, "sendmsg", "connect", _sending_message)
    effects.notices(module.socket, "sendfile", "connect", _sending)
    effects.notices(module, "getaddrinfo", "connect", lambda host, port, *_, **__: (host, port), _not_found)


def ssl(agent: Agent, module: ModuleType) -> None:
    for name in ("send", "write"):
        effects.notices(module.SSLSocket, name, "connect", _sending_bytes)


def is_explained(address: Any) -> bool:
    outer = effects.inside.get()
    if outer is not None and outer.is_running:
        return True
    if isinstance(address, tuple) and effects.is_receiver(*address[:2]):
        return True
    return bool(origin.find()[1] & (origin.CLIENT | origin.EXPORTER))


def connected(descriptor: int, address: Any) -> None:
    _peers[descriptor] = (os.fstat(descriptor).st_ino, address)
    sending(descriptor)


def sending(descriptor: int) -> None:
    if descriptor not in _peers or not work.has_begun:
        return
    inode, address = _peers[descriptor]
    if os.fstat(descriptor).st_ino == inode:
        effects.once(inode, using(address))
    else:  # It was closed, and the number is now another socket's.
        _peers.pop(descriptor, None)


def using(address: Any) -> Effect:
    if isinstance(address, tuple):
        attributes = effects.peer(address[0] or "0.0.0.0", address[1])
    else:
        attributes = {"server.address": os.fsdecode(bytes(address) if isinstance(address, bytearray) else address)}
    effect = Effect("connect", "connect", attributes)
    effect.is_chore = True
    return effect


def _connecting(peer: Any, address: Any) -> None:
    if not is_explained(address):
        connected(peer.fileno(), address)


def _not_found(address: tuple[Any, Any] | None, error: BaseException) -> None:
    """A name with a port is looked up in order to connect, which will not happen now."""
    if not (work.has_begun and address and all(address)) or is_explained(address):
        return
    host, port = address
    effect = using((os.fsdecode(host), port))
    effect.begin()
    effect.end(error)


def _sending(peer: Any, *args: Any, **kwargs: Any) -> None:
    if _peers:
        sending(peer.fileno())


def _sending_bytes(peer: Any, data: Any = None, *args: Any, **kwargs: Any) -> None:
    _sending(peer)
    if work.has_begun and isinstance(data, (bytes, bytearray)) and data.startswith(_UNSAFE_METHODS):
        _report_request(peer, data)


def _report_request(peer: Any, data: bytes | bytearray) -> None:
    """Bytes that begin as an HTTP request with an unsafe method are a write. No bytes show that a socket only reads."""
    words = data[:_LONGEST_LINE].partition(b"\r\n")[0].decode("latin-1").split(" ")
    address = _peers.get(peer.fileno(), (0, None))[1]
    if len(words) != 3 or not words[2].startswith("HTTP/") or not isinstance(address, tuple) or is_explained(address):
        return
    scheme = "https" if hasattr(peer, "cipher") else "http"
    effect = http.request_to(words[0], scheme, address[0], address[1], words[1])
    if effect is not None:
        effect.begin()
        effect.end()


def _sending_to(peer: Any, address: Any) -> None:
    if work.has_begun and not is_explained(address):
        effects.once((peer.fileno(), str(address)), using(address))


def _sending_message(peer: Any, *args: Any) -> None:
    if len(args) > 3 and args[3] is not None:
        _sending_to(peer, args[3])
    else:
        _sending(peer)
