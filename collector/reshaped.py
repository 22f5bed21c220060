"""Protobuf messages with the wire format of OTLP's, but shaped so that Python has less to do for each span."""

from collections.abc import Collection
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message


def reshaped(message: type[Message], unparsed: Collection[str], as_columns: bool = False) -> Any:
    """The class of `message`, with the fields named in `unparsed` left as bytes at any depth.

    `as_columns` makes every field repeated, so that many messages laid end to end parse as one, with a list a field.
    """
    file = descriptor_pb2.FileDescriptorProto.FromString(message.DESCRIPTOR.file.serialized_pb)
    original = file.package
    file.package = file.name = f"span_harness.{message.DESCRIPTOR.name}"
    for its in file.message_type:
        for field in its.field:
            if field.name in unparsed:
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")
            elif field.type_name:
                field.type_name = field.type_name.replace(original, file.package)
            if as_columns:
                field.label = field.LABEL_REPEATED
                field.ClearField("oneof_index")
                its.ClearField("oneof_decl")
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name[message.DESCRIPTOR.name])
