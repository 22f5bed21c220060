"""A method's messages, between their JSON form and the bytes on the wire."""

from collections.abc import Mapping
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from collector.errors import UsageError
from harness.failures import ServerFailure


def encoded(method: Any, args: Any) -> bytes:
    message = GetMessageClass(method.input_type)()
    # Only protobuf's own types, such as Timestamp, have another JSON form than a mapping.
    if not isinstance(args, Mapping | None) and method.input_type.file.package != "google.protobuf":
        raise UsageError(f"the args are not a {method.input_type.full_name}: give its fields by name, as a mapping")
    try:
        if args is not None:
            json_format.ParseDict(args, message, descriptor_pool=method.containing_service.file.pool)
    except (json_format.ParseError, TypeError, AttributeError) as error:
        raise UsageError(f"the args are not a {method.input_type.full_name}: {error}") from None
    return bytes(message.SerializePartialToString())


def decoded(method: Any, data: bytes) -> Any:
    """Not left to gRPC, which would report a broken message as INTERNAL, as if the server had said so."""
    try:
        return GetMessageClass(method.output_type).FromString(data)
    except DecodeError:
        raise ServerFailure(f"the reply of {method.name} is not a {method.output_type.full_name}") from None


def json_form(method: Any, message: Any) -> Any:
    try:
        return json_format.MessageToDict(
            message,
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=method.containing_service.file.pool,
        )
    except (json_format.Error, TypeError, ValueError) as error:
        raise ServerFailure(f"the reply of {method.name} has no JSON form: {error}") from None
