"""Any valid request reads back exactly, and the same through protobuf and JSON."""

import json
from base64 import b64encode

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from collector.otlp_json import MESSAGES
from collector.rows import KINDS, STATUSES
from tests.benchmarks.exports import as_json
from tests.collector.otlp import JSON, collecting

TEXT = st.text(max_size=8)
TIME = st.integers(1, 2**63 - 1)
COUNT = st.integers(0, 2**32 - 1)
PARTS = ("attributes", "events", "links")
INTEGER = st.integers(-(2**63), 2**63 - 1)
VALUE = st.recursive(
    st.none() | st.booleans() | INTEGER | st.floats() | TEXT | st.binary(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)
ATTRIBUTES = st.dictionaries(TEXT, VALUE, max_size=3)


def ids(size):
    return st.binary(min_size=size, max_size=size).filter(any)


def rows(**fields):
    return st.lists(st.fixed_dictionaries(fields), max_size=3)


EXAMPLE = st.fixed_dictionaries(
    {
        "resource": ATTRIBUTES,
        "schema_urls": st.tuples(TEXT, TEXT),
        "scope": st.fixed_dictionaries({"name": TEXT, "version": TEXT, "attributes": ATTRIBUTES}),
        "traces": rows(
            trace_id=ids(16),
            parent_span_id=ids(8) | st.just(b""),
            name=TEXT,
            kind=st.integers(0, 5),
            status=st.fixed_dictionaries({"code": st.integers(0, 2), "message": TEXT}),
            start_time_unix_nano=st.integers(0, 2**62),
            end_time_unix_nano=st.integers(2**62, 2**63 - 1),
            attributes=ATTRIBUTES,
            events=rows(name=TEXT, time_unix_nano=TIME, attributes=ATTRIBUTES, dropped_attributes_count=COUNT),
            links=rows(
                trace_id=ids(16),
                span_id=ids(8),
                attributes=ATTRIBUTES,
                trace_state=TEXT,
                flags=COUNT,
                dropped_attributes_count=COUNT,
            ),
            trace_state=TEXT,
            flags=COUNT,
            **{f"dropped_{part}_count": COUNT for part in PARTS},
        ),
        "logs": rows(
            trace_id=ids(16),
            time_unix_nano=TIME,
            observed_time_unix_nano=TIME,
            severity_number=st.integers(0, 24),
            flags=COUNT,
            dropped_attributes_count=COUNT,
            body=VALUE,
            attributes=ATTRIBUTES,
        ),
        "metrics": rows(time_unix_nano=TIME, as_int=INTEGER, attributes=ATTRIBUTES),
    }
)


def any_value(value):
    if isinstance(value, list):
        return {"array_value": {"values": [any_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlist_value": {"values": pairs(value)}}
    names = {bool: "bool", int: "int", float: "double", str: "string", bytes: "bytes"}
    return {} if value is None else {f"{names[type(value)]}_value": value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def fields(row):
    nested = {"attributes": pairs, "body": any_value} | dict.fromkeys(
        ("events", "links"), lambda parts: [fields(part) for part in parts]
    )
    return {name: nested[name](value) if name in nested else value for name, value in row.items()}


def payload(signal, example):
    items = [fields(row) for row in example[signal]]
    if signal == "traces":
        word, content = "spans", {"spans": items}
    elif signal == "logs":
        word, content = "logs", {"log_records": items}
    else:
        word, content = "metrics", {"metrics": [{"name": "m", "gauge": {"data_points": items}}]}
    resource, (its_url, scope_url) = {"attributes": pairs(example["resource"])}, example["schema_urls"]
    scopes = [{"scope": fields(example["scope"]), "schema_url": scope_url, **content}]
    resources = [{"resource": resource, "schema_url": its_url, f"scope_{word}": scopes}]
    return MESSAGES[signal](**{f"resource_{word}": resources}).SerializeToString()


def text(value):
    """As JSON text, in which 1, 1.0, true and NaN each equal only themselves."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=lambda data: b64encode(data).decode())


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The examples, and the file that each encoding of them left. A file for each example would take minutes."""
    examples, folder = [], tmp_path_factory.mktemp("properties")

    @settings(
        max_examples=60,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(EXAMPLE)
    def draw(example):
        examples.append(example)

    draw()
    spans = [row for example in examples for row in example["traces"]]
    for number, row in enumerate(spans, 1):
        row["span_id"] = number.to_bytes(8)
    for number, example in enumerate(examples):
        example["resource"] |= {"example": number}  # or an equal request would count as a retry
    assert len(spans) > 30
    with collecting(folder / "protobuf") as binary, collecting(folder / "json") as textual:
        for example in examples:
            for signal in MESSAGES:
                body, path = payload(signal, example), f"/v1/{signal}"
                assert binary.post(body, path) == (200, b"")
                assert textual.post(as_json(body, signal), path, content_type=JSON) == (200, b"{}")
        binary.sql("SELECT 1"), textual.sql("SELECT 1")
    return examples, binary, textual


@pytest.mark.parametrize("view", ["spans", "logs", "metrics", "span_events", "span_links"])
def test_both_encodings_store_the_same(recorded, view):
    binary, textual = (file.sql(f"SELECT COLUMNS(* EXCLUDE (run_id))::VARCHAR FROM {view}") for file in recorded[1:])
    assert binary
    assert binary == textual


def stored_part(part):
    """An event or a link, as its span's JSON has it."""
    names = {"time_unix_nano": "time_ns", "dropped_attributes_count": "dropped_attributes"}
    return {
        names.get(name, name): value.hex() if name.endswith("_id") else value
        for name, value in part.items()
        if value or name in ("name", "attributes")
    }


def canonical(value):
    """Of JSON text, or of what it should hold."""
    return json.dumps(json.loads(value if isinstance(value, str) else text(value)), sort_keys=True)


def test_spans_read_back(recorded):
    sent = [(example, row) for example in recorded[0] for row in example["traces"]]
    assert [
        (
            *(row["trace_id"].hex(), row["span_id"].hex(), row["parent_span_id"].hex() or None, row["name"]),
            *(KINDS[row["kind"]], STATUSES[row["status"]["code"]], row["status"]["message"] or None),
            *(row["start_time_unix_nano"], row["end_time_unix_nano"], row["trace_state"] or None, row["flags"]),
            *(row[f"dropped_{part}_count"] for part in PARTS),
            *(example["scope"]["name"], example["scope"]["version"], *example["schema_urls"]),
        )
        for example, row in sent
    ] == recorded[1].sql("""
        SELECT trace_id, span_id, parent_span_id, name, kind, status, status_message, start_ns, end_ns, trace_state,
            flags, dropped_attributes, dropped_events, dropped_links,
            scope_name, scope_version, resource_schema_url, scope_schema_url
        FROM spans
    """)
    stored = recorded[1].sql(
        "SELECT attributes, resource, scope_attributes, coalesce(events, '[]'), coalesce(links, '[]') FROM spans"
    )
    for (example, row), found in zip(sent, stored, strict=True):
        parts = [list(map(stored_part, row[name])) for name in ("events", "links")]
        wanted = [row["attributes"], example["resource"], example["scope"]["attributes"], *parts]
        assert list(map(canonical, found)) == list(map(canonical, wanted))


def test_logs_and_metrics_read_back(recorded):
    examples, file, _ = recorded

    def body(value):
        return json.loads(text(value)) if value is None or isinstance(value, str | bytes) else text(value)

    columns = "trace_id, time_ns, observed_ns, severity_number, flags, dropped_attributes, body, attributes"
    assert file.sql(f"SELECT {columns} FROM logs") == [
        (
            row["trace_id"].hex(),
            row["time_unix_nano"],
            row["observed_time_unix_nano"],
            row["severity_number"],
            row["flags"],
            row["dropped_attributes_count"],
            body(row["body"]),
            text(row["attributes"]),
        )
        for example in examples
        for row in example["logs"]
    ]
    assert file.sql("SELECT time_ns, (point ->> 'as_int')::BIGINT, attributes FROM stored.metrics") == [
        (row["time_unix_nano"], row["as_int"], text(row["attributes"]))
        for example in examples
        for row in example["metrics"]
    ]
