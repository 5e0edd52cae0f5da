"""The library computes in the default floating-point mode, whatever mode its caller is in.

A host may round in another direction or flush subnormals to zero, as `torch.set_flush_denormal`
does. That reaches NumPy as well as the C core, so the mode is switched where a call comes in.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

from kmeans_core import native

Params = ParamSpec("Params")
Result = TypeVar("Result")
Class = TypeVar("Class", bound=type)

_callers_mode: ContextVar[native.FloatMode | None] = ContextVar("callers_mode", default=None)


def _call_in(mode: native.FloatMode | None, function: Callable[[], Result]) -> Result:
    """Call the function in this mode, or in the default one for None, and then switch back."""
    previous = native.FloatMode()
    token = _callers_mode.set(previous if mode is None else None)
    try:
        native.set_float_mode(mode)
        return function()
    finally:
        native.set_float_mode(previous)
        _callers_mode.reset(token)


def in_default_mode(function: Callable[Params, Result]) -> Callable[Params, Result]:
    """Decorate a function that users call, or that runs on a thread of Dask's."""
    is_default = native.has_default_float_mode

    @wraps(function)
    def wrapper(*args: Params.args, **kwargs: Params.kwargs) -> Result:
        if is_default():
            return function(*args, **kwargs)
        return _call_in(None, lambda: function(*args, **kwargs))

    return wrapper


def methods_in_default_mode(cls: Class, exempt: str | None = None) -> Class:
    """Decorate the public methods and properties that this class itself defines."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_") or name == exempt:
            continue
        if isinstance(member, FunctionType):
            setattr(cls, name, in_default_mode(member))
        elif isinstance(member, classmethod):
            setattr(cls, name, classmethod(in_default_mode(member.__func__)))
        elif isinstance(member, property) and member.fget:
            setattr(cls, name, member.getter(in_default_mode(member.fget)))
    return cls


def call_back(callback: Callable[..., Result], *args: Any) -> Result:
    """Run the user's callback in the user's mode. A mode that it sets ends when it returns."""
    return _call_in(_callers_mode.get() or native.FloatMode(), lambda: callback(*args))
