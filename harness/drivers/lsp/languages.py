"""The id that LSP gives a document's language."""

from pathlib import Path

_SUFFIXES = {
    "bibtex": "bib",
    "c": "h",
    "clojure": "clj",
    "coffeescript": "coffee",
    "cpp": "cc cxx hpp",
    "csharp": "cs",
    "elixir": "ex exs",
    "erlang": "erl",
    "fsharp": "fs",
    "haskell": "hs",
    "html": "htm",
    "javascript": "js mjs cjs",
    "javascriptreact": "jsx",
    "kotlin": "kt",
    "latex": "tex",
    "markdown": "md",
    "perl": "pl pm",
    "plaintext": "txt",
    "powershell": "ps1",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "shellscript": "sh bash",
    "typescript": "ts mts cts",
    "typescriptreact": "tsx",
    "yaml": "yml",
}
"""Of the languages whose id is not the suffix itself."""
_BY_SUFFIX = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NAMED_AS_THEIR_LANGUAGE = ("dockerfile", "makefile")


def language_of(uri: str) -> str:
    path = Path(uri.lower())
    if path.name in _NAMED_AS_THEIR_LANGUAGE:
        return path.name
    suffix = path.suffix.removeprefix(".")
    return _BY_SUFFIX.get(suffix, suffix) or "plaintext"
