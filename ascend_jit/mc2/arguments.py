"""Checking a single-operator call against the prototype, and dealing it out to the ranks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array, as_array, dense
from ascend_jit.base.dtypes import DType, as_dtype, int4
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.packing import pack_int4
from ascend_jit.mc2.attributes import Attribute, read_attribute
from ascend_jit.mc2.enums import Format, Option
from ascend_jit.mc2.parameters import Parameter

# aclnn takes these for ND, unless the prototype has FormatMatchMode(STRICT).
_LIKE_ND = {Format[f"FORMAT_{name}"] for name in ("NCHW", "NHWC", "DHWCN", "NCDHW", "NCL")}
PLAIN_FORMATS = _LIKE_ND | {Format[f"FORMAT_{name}"] for name in ("ND", "HWCN", "NDHWC", "NC")}


class Given(NamedTuple):
    """One tensor of a call."""

    view: Array  # as the caller has it
    stored: Array  # the run of memory that the kernel gets
    dtype: DType
    format: Format | None = None  # an array has none, and so fits any
    storage_shape: tuple[int, ...] | None = None  # in a format such as NZ


class Arguments(NamedTuple):
    """One rank's part of a call."""

    tensors: dict[Parameter, list[Given]]  # an omitted one has none, and a DYNAMIC one several
    attributes: dict[Attribute, Any]
    column: int


def bind(
    operator: str,
    tensors: list[Parameter],
    attributes: list[Attribute],
    positional: tuple[Any, ...],
    keywords: dict[str, Any],
) -> dict[str, Any]:
    """The value of each tensor and attribute that has one. An output may share an input's name."""
    names = list(dict.fromkeys(tensor.name for tensor in tensors))
    known = [*names, *(attribute.name for attribute in attributes)]
    given, fault = dict(zip(names, positional, strict=False)), ""
    if len(positional) > len(names):
        fault = f"got {len(positional)} tensors; attributes go by name"
    for name, value in keywords.items():
        if name in given or name not in known:
            fault = f"got {name} twice" if name in given else f"has no {shorten(name)}"
        given[name] = value
    declarations: list[Parameter | Attribute] = [*tensors, *attributes]
    for declared in declarations:
        if given.get(declared.name) is None and declared.option is not Option.OPTIONAL:
            fault = fault or f"needs {declared.name}"
    if fault:
        form = ", ".join([*names, *(f"{name}=" for name in known[len(names) :])])
        raise InputError(
            "bad-call",
            f"{operator} {fault}. Call it as ({form}), with outputs that you have allocated and "
            "None for an optional tensor that you omit.",
        )
    defaults = {a.name: a.default for a in attributes if given.get(a.name) is None}
    return {name: value for name in known if (value := (given | defaults).get(name)) is not None}


def by_rank(given: dict[str, Any], attributes: list[Attribute]) -> list[dict[str, Any]]:
    """Split an MC2 call. Tensors are lists by rank, and a plain attribute may be one too."""
    lists = dict(given)
    for attribute in attributes:
        if attribute.kind.startswith("List") or not isinstance(given[attribute.name], list | tuple):
            del lists[attribute.name]
    ranks = range(count_ranks(lists))
    return [given | {name: values[rank] for name, values in lists.items()} for rank in ranks]


def count_ranks(lists: dict[str, Any]) -> int:
    """The common length of some lists that have an entry for each rank."""
    for name, value in lists.items():
        if not isinstance(value, list | tuple):
            raise InputError(
                "bad-call",
                f"{name} has the type {type(value).__name__}; pass a list with one entry for each "
                "rank. list(x) splits a stack, and [x] * ranks gives all of them one input.",
            )
    lengths = {len(value) for value in lists.values()}
    if len(lengths) != 1 or 0 in lengths:
        counts = ", ".join(f"{name} has {len(value)}" for name, value in lists.items())
        raise InputError("bad-call", f"Give every list one entry for each rank: {counts}.")
    return lengths.pop()


def check_arguments(
    tensors: list[Parameter],
    attributes: list[Attribute],
    given: dict[str, Any],
    has_strict_formats: bool = False,
) -> Arguments:
    """A tensor is an array, or else a `Given` if it comes from a caller in C++."""
    checked = {tensor: _tensors_of(tensor, given.get(tensor.name)) for tensor in tensors}
    read = {a: read_attribute(a.kind, given[a.name], a.name) for a in attributes}
    return Arguments(checked, read, _column_of(checked, has_strict_formats))


def _tensors_of(declared: Parameter, value: Any) -> list[Given]:
    name = declared.name
    if declared.option is Option.DYNAMIC:
        if not isinstance(value, list | tuple):
            raise InputError("bad-call", f"{name} is DYNAMIC; pass a list of tensors.")
        return [_given(declared, entry, f"{name}[{i}]") for i, entry in enumerate(value)]
    if value is None and declared.option is Option.REQUIRED:
        raise InputError("bad-call", f"{name} is REQUIRED; pass a tensor, not None.")
    return [] if value is None else [_given(declared, value, name)]


def _given(declared: Parameter, value: Any, name: str) -> Given:
    if not isinstance(value, Given):
        view, stored_as, fix = as_array(value, name), None, f"np.ascontiguousarray({name})"
    elif value.view.flags.c_contiguous:
        return value
    else:
        view, stored_as, fix = value.view, value.format, "a contiguous tensor"
    dtype = as_dtype(view.dtype, f"{name}'s dtype")
    if declared.is_output and not view.flags.writeable:
        raise InputError("bad-array", f"{name} is an output, and read-only. Pass a writable array.")
    if declared.copies_views:
        view = dense(view)
    stored = view
    if not view.flags.c_contiguous:
        if not declared.takes_views or min(view.strides) < 0:
            raise InputError(
                "bad-array",
                f"{name} is a view with shape {view.shape} and strides {view.strides} in bytes. "
                f"Pass {fix}; only IgnoreContiguous takes views, and none that runs backwards.",
            )
        stored = _storage_of(view)
    return Given(view, pack_int4(stored) if dtype is int4 else stored, dtype, stored_as)


def _storage_of(view: Array) -> Array:
    """A transposed view as it is stored; any other as the span that it lies in."""
    ordered = view.transpose(np.argsort(view.strides)[::-1])
    if ordered.flags.c_contiguous:
        return ordered
    last = sum((extent - 1) * step for extent, step in zip(view.shape, view.strides, strict=True))
    return np.lib.stride_tricks.as_strided(view, (last // view.itemsize + 1,), (view.itemsize,))


def _column_of(tensors: dict[Parameter, list[Given]], has_strict_formats: bool) -> int:
    passed = [(declared, one) for declared, given in tensors.items() for one in given]
    columns = range(len(next(iter(tensors)).dtypes) if tensors else 1)
    typed = [c for c in columns if all(d.dtypes[c] is one.dtype for d, one in passed)]
    if not typed:
        legal = (", ".join(declared.dtypes[c].name for declared, _ in passed) for c in columns)
        raise InputError(
            "bad-dtype",
            f"The call has {', '.join(f'{d.name} {one.dtype}' for d, one in passed)}, and the "
            f"prototype's lists pair by column. Use ({') or ('.join(dict.fromkeys(legal))}).",
        )
    stated = [(declared, one.format) for declared, one in passed if one.format is not None]
    as_nd = {} if has_strict_formats else dict.fromkeys(_LIKE_ND, Format.FORMAT_ND)
    for alike in ({}, as_nd):
        for column in typed:
            pairs = ((declared.format_in(column), own) for declared, own in stated)
            if all(alike.get(wanted, wanted) is alike.get(own, own) for wanted, own in pairs):
                return column
    legal = (", ".join(declared.format_in(c).name for declared, _ in stated) for c in typed)
    raise InputError(
        "bad-dtype",
        f"The call has {', '.join(f'{d.name} in {own.name}' for d, own in stated)}. With these "
        f"types, the prototype takes ({') or ('.join(dict.fromkeys(legal))}).",
    )


def keep_ranks_apart(ranks: Sequence[Arguments]) -> None:
    """Each rank has its own memory. They may share an input, which then becomes read-only."""
    spans = [
        (given.stored.ctypes.data, rank, declared, entries, index)
        for rank, arguments in enumerate(ranks)
        for declared, entries in arguments.tensors.items()
        for index, given in enumerate(entries)
        if given.stored.size
    ]
    spans.sort(key=lambda span: span[:2])
    for place, (start, rank, declared, entries, index) in enumerate(spans):
        end = start + entries[index].stored.nbytes
        for other_start, other_rank, other, other_entries, other_index in spans[place + 1 :]:
            if other_start >= end:
                break
            if other_rank == rank:
                continue
            if declared.is_output or other.is_output:
                raise InputError(
                    "shared-memory",
                    f"Rank {rank}'s {declared.name} and rank {other_rank}'s {other.name} are "
                    "the same memory. Allocate an output for each rank: [array] * n repeats one.",
                )
            _protect(entries, index)
            _protect(other_entries, other_index)


def _protect(entries: list[Given], index: int) -> None:
    stored = entries[index].stored.view()
    stored.flags.writeable = False
    entries[index] = entries[index]._replace(stored=stored)
