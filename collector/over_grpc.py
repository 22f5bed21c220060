"""OTLP/gRPC. grpcio owns the socket that it listens on, so an endpoint relays its gRPC connections to one server."""

import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import grpc

from collector.decode import Undecodable
from collector.intake import MAX_REQUEST_BYTES, NO_MEMORY, Intake
from collector.recording import Busy
from collector.rows import Signal

_SERVICES: dict[Signal, str] = {
    "traces": "opentelemetry.proto.collector.trace.v1.TraceService",
    "logs": "opentelemetry.proto.collector.logs.v1.LogsService",
    "metrics": "opentelemetry.proto.collector.metrics.v1.MetricsService",
}


class GrpcServer:
    def __init__(self) -> None:
        self._intakes: dict[str, Intake] = {}
        self._at_work: list[Intake] = []
        self._progress = threading.Condition()
        self._server = grpc.server(
            ThreadPoolExecutor(8, "grpc"),
            options=[("grpc.max_receive_message_length", MAX_REQUEST_BYTES), ("grpc.so_reuseport", 0)],
        )
        for signal, service in _SERVICES.items():
            # As a stream, since a unary handler never hears of a message that gRPC refused for its size.
            export: grpc.RpcMethodHandler[bytes, bytes]
            export = grpc.stream_unary_rpc_method_handler(partial(self._export, signal))
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, {"Export": export})])
        self._port = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()

    def serve(self, connection: socket.socket, intake: Intake) -> None:
        with socket.create_connection(("127.0.0.1", self._port)) as inner:
            inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # Kept after the connection ends, for an export that is still waiting for a thread.
            self._intakes[str(inner.getsockname()[1])] = intake
            answers = threading.Thread(target=_relay, args=(inner, connection), name="grpc-relay", daemon=True)
            answers.start()
            _relay(connection, inner)
            answers.join()
        # gRPC itself answers a request that is too large, so its sender may be gone before the loss is recorded.
        with self._progress:
            self._progress.wait_for(lambda: intake not in self._at_work)

    def stop(self) -> None:
        self._server.stop(5).wait()

    def _export(self, signal: Signal, requests: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        intake = self._intakes.get(context.peer().rpartition(":")[2])
        if intake is None:
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "this port is private to the receiver")
        with self._progress:
            self._at_work.append(intake)
        try:
            return _take(intake, signal, requests, context)
        finally:
            with self._progress:
                self._at_work.remove(intake)
                self._progress.notify_all()


def _take(intake: Intake, signal: Signal, requests: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
    if not intake.admits(str(dict(context.invocation_metadata()).get("authorization", "")).encode()):
        code, reason = grpc.StatusCode.UNAUTHENTICATED, "the export lacks this run's token"
    else:
        try:
            response = intake.export(signal, next(requests))
            return response.SerializeToString() if response else b""
        except Busy as error:
            context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        except Undecodable as error:
            code, reason = grpc.StatusCode.INVALID_ARGUMENT, str(error)
        except (StopIteration, grpc.RpcError):
            code = grpc.StatusCode.RESOURCE_EXHAUSTED
            reason = f"the request was cut short, or is larger than {MAX_REQUEST_BYTES >> 20} MiB"
        except MemoryError:
            code, reason = grpc.StatusCode.RESOURCE_EXHAUSTED, NO_MEMORY
        except Exception as error:  # gRPC would answer for it, and the loss would go unrecorded
            code, reason = grpc.StatusCode.INTERNAL, f"the receiver failed: {error!r:.200}"
    intake.reject(signal, reason)
    context.abort(code, reason)


def _relay(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 18):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
