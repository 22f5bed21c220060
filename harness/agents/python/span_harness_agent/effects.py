"""Makes the span of an effect, unless another span reports it already. The files of `watchers` say what happened."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar

from . import current, origin, otlp, spans, work
from .exporter import Exporter
from .hooks import hide_frame, is_async, replace
from .spans import Parent, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

inside: ContextVar[Effect | None] = ContextVar("span_harness_effect", default=None)  # The hooked call that is running.
_SCOPE = otlp.scope(__package__ + ".effects")
_TELLING_KEYS = {
    "db": ("db.system.name", "db.system", "db.query.text", "db.statement", "db.operation.name", "db.operation"),
    "http": ("http.request.method", "http.method"),
    "rpc": ("rpc.method",),
    "message": ("messaging.system", "messaging.destination.name", "messaging.destination"),
    "process": ("process.executable.name", "process.command_args"),
}
_exporter: Exporter
_receiver: tuple[str, int]
_resources: dict[int, tuple[object, str]] = {}


def send_to(exporter: Exporter, receiver: tuple[str, int]) -> None:
    global _exporter, _receiver
    _exporter, _receiver = exporter, receiver


def is_receiver(host: object, port: object) -> bool:
    return port == _receiver[1] and host in (_receiver[0], "localhost", "127.0.0.1", "::1")


class Effect:
    """Something that the program is about to do. It has a span between `begin` and `end`, if it needs one.

    A hooked call inside another with the same `layer`, as when one method of a client calls the next, is not reported.
    """

    def __init__(self, family: str, name: str, attributes: dict[str, Any], layer: object = None) -> None:
        self.family = family
        self.name = name
        self.attributes = attributes
        self.layer = layer
        self.span: Span | None = None
        self.reporter: Any = None  # The program's span, where that reports it instead.
        self.on_outcome: Callable[[object, BaseException | None], None] | None = None  # Gets the result or the error.
        self.is_running = False
        self.is_chore = False  # Not reported if a worker does it for itself.

    def begin(self) -> Span | None:
        outer = inside.get()
        if outer is not None and outer.is_running and outer.covers(self):
            self.on_outcome = None
            return None
        place = Place()
        if place.marks & origin.EXPORTER or (self.is_chore and place.marks & origin.WORKER):
            return None
        for theirs in (place.span, current.latest_client.get()):
            if self.is_reported_by(theirs):
                self.reporter = theirs
                return None
        kind = spans.PRODUCER if self.family == "message" else spans.CLIENT
        self.span = place.start(self.name, kind, self.attributes)
        return self.span

    def tell_outcome(self, result: object, error: BaseException | None) -> None:
        tell, self.on_outcome = self.on_outcome, None  # If it were kept, it would keep a dropped connection open.
        if tell is not None:
            tell(result, error)

    def end(self, error: BaseException | None = None) -> None:
        """The error's message is left out, as it may quote a value."""
        if self.span is None:
            return
        if isinstance(error, Exception):
            self.span.set_attribute("error.type", type(error).__qualname__)
            self.span.fail()
        self.span.end()

    def covers(self, inner: Effect) -> bool:
        if inner.family == "connect" or (self.family == "message" and inner.is_chore):
            return True
        return self.layer is not None and inner.layer == self.layer

    def is_reported_by(self, span: Any) -> bool:
        """Whether an open span of the program's, or of stock instrumentation, is of this very effect."""
        if span is None or not span.is_recording():
            return False
        theirs = getattr(span, "attributes", None) or {}
        if not any(key in theirs for key in _TELLING_KEYS.get(self.family, ())):
            return False
        kind = getattr(span, "kind", None)
        if (kind if isinstance(kind, int) else getattr(kind, "value", 0) + 1) in spans.ENTRY_KINDS:
            return False
        return _agree(self.family, self.attributes, theirs)


class Housekeeping(Effect):
    """A hooked call that has no span."""

    def __init__(self, layer: str | None) -> None:
        super().__init__("", "", {}, layer)

    def begin(self) -> None:
        return None


def unreported(owner: Any, name: str, family: str, layer: str) -> None:
    """Hook `owner.name` as a library's housekeeping: its sockets, and its hooked calls of one layer, have no span."""
    reports(owner, name, family, lambda *args, **kwargs: Housekeeping(layer))


def _agree(family: str, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> bool:
    def said(*keys: str) -> str:
        return next((str(theirs[key]).strip() for key in keys if theirs.get(key)), "")

    if family == "http":
        their_url = said("url.full", "http.url")
        is_same_path = not their_url or _path(their_url) == _path(ours["url.full"])
        return is_same_path and said("http.request.method", "http.method").upper() == ours["http.request.method"]
    if family == "rpc":
        return bool(ours["rpc.method"].endswith(said("rpc.method")))
    if family == "process":
        return said("process.executable.name") in ("", ours["process.executable.name"])
    if family == "message":
        return said("messaging.destination.name", "messaging.destination") in ("", ours["messaging.destination.name"])
    text, their_text = ours.get("db.query.text", "").strip(), said("db.query.text", "db.statement")
    if ours["db.system.name"] in ("redis", "mongodb"):  # Each instrumentation hides their arguments in its own way.
        return _verbs(their_text or said("db.operation.name", "db.operation")) == _verbs(text)
    if their_text:
        return bool(text == their_text or text.startswith(their_text.rstrip(";") + " /*"))
    return ";" not in text.rstrip(";") and _verbs(said("db.operation.name", "db.operation")) == _verbs(text)[:1]


def _path(url: str) -> str:
    return url.partition("?")[0].partition("://")[2].partition("/")[2]


def _verbs(text: str) -> list[str]:
    return [line.split(None, 1)[0].upper() for line in text.splitlines() if line.strip()]


class Place:
    """Where the program is: in which span, in which piece of work, and at which line."""

    def __init__(self) -> None:
        self.span, self.parent = above()
        self.work = work.under_way.get(self.parent.trace_id) if self.parent else None
        self.code, self.marks = origin.find()

    def start(self, name: str, kind: int, attributes: dict[str, Any], start_time: int | None = None) -> Span:
        span = Span(_exporter, _SCOPE, name, kind, self.parent, {**attributes, **self.code}, start_time)
        span.local_parent = self.work
        if current.api is not None:
            span.resource = _own_resource()
        return span


def above() -> tuple[Any, Parent | None]:
    """The current span, and the parent for an effect."""
    span = current.get()
    parent = current.ids_of(span)
    is_inherited = type(span) is current.Adopted and span.handover is None and not span.has_one_job
    if is_inherited and parent and parent.trace_id not in work.under_way and work.under_way:
        return None, current.root  # The thread has outlived its call, and may be working for the one that is open.
    return span, parent or current.root


def _own_resource() -> str | None:
    """The resource of the program's own provider, so that its effects are of the same service as its spans."""
    resource = getattr(current.api.trace._TRACER_PROVIDER, "resource", None)
    if resource is None:
        return None
    if id(resource) not in _resources:
        _resources[id(resource)] = (resource, otlp.Attributes(getattr(resource, "attributes", None)).members())
    return _resources[id(resource)][1]


class Call:
    """One call of a hooked function. `carry` may change its arguments, to pass the span on."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args = args
        self.kwargs = kwargs
        self.effect: Effect | None = None
        self.failure: Exception | None = None  # The agent's own.
        self.did_nothing: Callable[[], bool] | None = None  # Asked once it has returned. If so, it has no span.

    def argument(self, index: int, name: str) -> Any:
        return self.args[index] if index < len(self.args) else self.kwargs.get(name)

    def set_argument(self, index: int, name: str, value: object) -> None:
        if index < len(self.args):
            self.args = (*self.args[:index], value, *self.args[index + 1 :])
        else:
            self.kwargs[name] = value


def reports(
    owner: Any,
    name: str,
    family: str,
    describe: Callable[..., Effect | None],
    carry: Callable[[Call, Span], None] | None = None,
    finish: Callable[[Call, Effect, Any], None] | None = None,
) -> None:
    """Hook `owner.name`. `describe` gets its arguments, and `finish` its result and the job of ending the effect."""
    original = getattr(owner, name)

    def before(call: Call) -> Effect | None:
        outer = inside.get()
        try:
            effect = call.effect = describe(*call.args, **call.kwargs)
            if effect is not None:
                span = effect.begin()
                effect.is_running = True
                inside.set(effect)
                if span is not None and carry is not None:
                    carry(call, span)
        except Exception as error:
            call.failure = error
        return outer

    def after(call: Call, outer: Effect | None, result: object, error: BaseException | None) -> None:
        effect = call.effect
        try:
            if effect is not None:
                effect.is_running = False
                inside.set(outer)
                if error is None and effect.span is not None and call.did_nothing and call.did_nothing():
                    effect.span.discard()
                    effect.span = None
                effect.tell_outcome(result, error)
                if finish is None or error is not None:
                    effect.end(error)
                else:
                    finish(call, effect, result)
        except Exception as failure:
            call.failure = failure
        if call.failure is not None and not isinstance(error, TypeError):  # That one is the caller's mistake.
            failed(family, f"{getattr(owner, '__name__', '')}.{name}", call.failure)
        call.failure = None

    def hooked(*args: Any, **kwargs: Any) -> Any:
        call = Call(args, kwargs)
        outer = before(call) if work.has_begun else None
        try:
            result = original(*call.args, **call.kwargs)
        except BaseException as error:
            after(call, outer, None, error)
            hide_frame(error)
            raise
        after(call, outer, result, None)
        return result

    async def hooked_async(*args: Any, **kwargs: Any) -> Any:
        call = Call(args, kwargs)
        outer = before(call) if work.has_begun else None
        try:
            result = await original(*call.args, **call.kwargs)
        except BaseException as error:
            after(call, outer, None, error)
            hide_frame(error)
            raise
        after(call, outer, result, None)
        return result

    replace(owner, name, hooked_async if is_async(original) else hooked)


def notices(
    owner: Any,
    name: str,
    family: str,
    notice: Callable[..., object],
    on_error: Callable[[Any, BaseException], None] | None = None,
) -> None:
    """Hook `owner.name`, so that `notice` gets its arguments first. This is for calls too frequent for `reports`.

    If the call raises, `on_error` gets what `notice` returned, and the error.
    """
    original = getattr(owner, name)

    def hooked(*args: Any, **kwargs: Any) -> Any:
        noticed = failure = None
        try:
            noticed = notice(*args, **kwargs)
        except Exception as error:
            failure = error.with_traceback(None)
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            if on_error is not None:
                on_error(noticed, error)
            hide_frame(error)
            raise
        if failure is not None:
            failed(family, f"{getattr(owner, '__name__', '')}.{name}", failure)
        return result

    replace(owner, name, hooked)


def failed(family: str, library: str, error: Exception) -> None:
    work.withdraw(family, library, f"its hook raised {type(error).__name__}")


def once(key: object, effect: Effect) -> None:
    """Report the use of something that stays open, once for each piece of work."""
    parent = above()[1]
    its_work = work.under_way.get(parent.trace_id) if parent else None
    if its_work is not None and key in its_work.seen:
        return
    if effect.begin() and its_work is not None:
        its_work.seen.add(key)
    effect.end()


def peer(host: object, port: object) -> dict[str, Any]:
    attributes: dict[str, Any] = {"server.address": str(host)} if host else {}
    if str(port).isdigit():
        attributes["server.port"] = int(str(port))
    return attributes
