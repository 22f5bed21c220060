"""Sends OTLP requests to somebody else's receiver, over HTTP."""

import gzip
from collections.abc import Mapping
from typing import Any

import urllib3
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from analysis.text.plain_text import printable
from collector.errors import EnvironmentFailure, UsageError
from collector.otlp_json import to_protobuf
from collector.rows import Signal

_RETRY = urllib3.Retry(3, allowed_methods=None, status_forcelist=(429, 502, 503, 504), backoff_factor=0.2)


class Sender:
    """`url` is the base, as in OTEL_EXPORTER_OTLP_ENDPOINT. No redirect is followed, so headers go nowhere else."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url.rstrip("/").removesuffix("/v1/traces")
        own = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
        self._pool = urllib3.PoolManager(headers={**headers, **own}, retries=_RETRY, timeout=30)

    def send(self, signal: Signal, document: dict[str, Any]) -> None:
        url, body = f"{self._url}/v1/{signal}", gzip.compress(to_protobuf(signal, document), 1)
        try:
            response = self._pool.request("POST", url, body=body, redirect=False)
        except ValueError:
            raise UsageError("the URL or a --header is not valid in HTTP") from None
        except urllib3.exceptions.HTTPError as error:
            raise EnvironmentFailure(f"cannot send to {url}: {getattr(error, 'reason', error)}") from None
        if not 200 <= response.status < 300:
            hint = "; if it takes no logs, add --no-logs" if signal == "logs" else ""
            why = f": {message}" if (message := _decoded(Status, response.data).message) else ""
            raise EnvironmentFailure(printable(f"{url} answered {response.status} {response.reason}{why}{hint}"))
        if "html" in response.headers.get("Content-Type", ""):  # a viewer's own port answers 200 to anything
            raise EnvironmentFailure(f"{url} answered with a web page; give the address of an OTLP/HTTP receiver")
        # The answer for logs has the same fields under other names.
        partial = _decoded(ExportTraceServiceResponse, response.data).partial_success
        if partial.rejected_spans:
            raise EnvironmentFailure(printable(f"{url} refused {partial.rejected_spans}: {partial.error_message}"))


def _decoded(kind: Any, body: bytes) -> Any:
    """An empty message, if the body is not one of this kind."""
    try:
        return kind.FromString(body)
    except DecodeError:
        return kind()
