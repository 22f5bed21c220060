"""A language server on pygls, for text in which a line `term: meaning` defines a term and `[term]` uses it.

The agent traces its messages, and it adds a span for each time that it parses a document.
"""

import re

from lsprotocol import types
from opentelemetry import trace
from pygls.lsp.server import LanguageServer

server = LanguageServer("glossary", "1.0")
tracer = trace.get_tracer("glossary")
TERM = re.compile(r"^\w+(?=: (?P<meaning>.*))|(?<=\[)\w+(?=\])")
mentions = {}
"""By document: each term with its range and, where it is being defined, its meaning."""


@tracer.start_as_current_span("parse")
def parse(uri):
    document = server.workspace.get_text_document(uri)

    def place(line, found):
        whole = types.Range(types.Position(line, found.start()), types.Position(line, found.end()))
        return document.position_codec.range_to_client_units(document.lines, whole)

    lines = enumerate(document.lines)
    mentions[uri] = [(it[0], place(line, it), it["meaning"]) for line, text in lines for it in TERM.finditer(text)]


def same_term(params):
    """Every mention of the term under the cursor."""
    everything = mentions[params.text_document.uri]
    wanted = [term for term, place, _ in everything if place.start <= params.position <= place.end]
    return [(place, meaning) for term, place, meaning in everything if term in wanted]


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def check(params):
    uri, version = params.text_document.uri, params.text_document.version
    parse(uri)
    defined = {term for term, _, meaning in mentions[uri] if meaning}
    problems = [types.Diagnostic(at, f"{term} is not defined") for term, at, _ in mentions[uri] if term not in defined]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, problems, version))


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def forget(params):
    del mentions[params.text_document.uri]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params):
    return next((types.Hover(meaning) for _, meaning in same_term(params) if meaning), None)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params):
    return [types.Location(params.text_document.uri, place) for place, meaning in same_term(params) if meaning]


@server.feature(types.TEXT_DOCUMENT_RENAME)
def rename(params):
    edits = [types.TextEdit(place, params.new_name) for place, _ in same_term(params)]
    return types.WorkspaceEdit({params.text_document.uri: edits})


if __name__ == "__main__":
    server.start_io()
