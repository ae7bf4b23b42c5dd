"""Every public function, class and method has a docstring and a signature that serve in help()."""

import enum
import inspect
import re

import pytest

import ascend_jit as aj
from ascend_jit.mc2 import call_context, prototype, tiling_context

PACKAGES = [aj, aj.ascendc, aj.host, aj.mc2, aj.pyasc, aj.regress, aj.timing, aj.tuning]
# What public calls return, and no package lists.
RETURNED = [
    *(prototype.OpParamDef, prototype.OpAttrDef, prototype.OpAICoreDef, prototype.OpMC2Def),
    *(call_context.Shape, call_context.TensorInfo, call_context.RuntimeAttrs),
    tiling_context.RawTilingData,
]


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("ascend_jit")


def callables_in(values):
    """Each function and class among `values`, and the public methods and properties of those."""
    for value in values:
        if not (inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))):
            continue
        yield value.__name__, value
        for name in dir(value) if inspect.isclass(value) else ():
            member = inspect.getattr_static(value, name, None)
            for holder in ("fget", "func", "__func__"):
                member = getattr(member, holder, member)
            if not name.startswith("_") and inspect.isfunction(member) and is_ours(member):
                yield f"{value.__name__}.{name}", member


def public_callables(package):
    values = [getattr(package, name) for name in package.__all__]
    return callables_in(filter(is_ours, values + RETURNED * (package is aj.mc2)))


def is_documented(value):
    text = (value.__doc__ or "").strip()
    is_generated = re.fullmatch(rf"{value.__name__}\(.*\)", text, re.DOTALL)  # by dataclass
    return bool(text) and not is_generated


def has_bare_signature(value):
    """Whether it takes only *args and **kwargs."""
    if inspect.isclass(value) and issubclass(value, enum.Enum | BaseException):
        return False
    parameters = inspect.signature(value).parameters.values()
    kinds = {parameter.kind for parameter in parameters if parameter.name != "self"}
    return kinds == {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_public_names_have_docstrings(package):
    assert [name for name, value in public_callables(package) if not is_documented(value)] == []


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_public_names_have_real_signatures(package):
    assert [name for name, value in public_callables(package) if has_bare_signature(value)] == []


def test_the_walk_finds_what_is_missing():
    def bare(*arguments, **keywords):
        pass

    assert has_bare_signature(bare) and not is_documented(bare)
    found = dict(public_callables(aj.host))
    assert {"make_tiling", "TCubeTiling.from_bytes", "BatchMatmulTiling.SetAType"} <= set(found)
