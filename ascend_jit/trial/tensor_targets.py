"""What a case in the long form runs: a bare kernel or a launching function, or an operator."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ascend_jit.ascendc.kernel import Kernel
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.mc2.enums import Option
from ascend_jit.trial import launching
from ascend_jit.trial.binding import call_by_name, name_among, parameters_of, role_of, sources_for
from ascend_jit.trial.call import Call, TensorSpec
from ascend_jit.trial.case import Case
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.operators import OperatorUse
from ascend_jit.trial.references import by_output
from ascend_jit.trial.tensor_data import layout_of, numbers_of, stored_array, with_header
from ascend_jit.trial.tensor_outputs import Output
from ascend_jit.trial.tilings import tiling_for

_ByName = dict[str, list[Any]]  # what each rank passes


def _values(call: Call) -> dict[str, Any]:
    """What every function of the case may name. An absent input is None."""
    absent = dict.fromkeys(spec.name for spec in call.inputs if spec.is_absent)
    return {"soc": DEFAULT_SOC, **call.stated, **call.sizes, **call.scalars, **absent}


def _like_its_input(spec: TensorSpec, inputs: Sequence[TensorSpec]) -> TensorSpec:
    twin = next((each for each in inputs if each.name == spec.name and not spec.is_listed), None)
    if twin is None:
        return spec
    shape = twin.shape if spec.shape is None else spec.shape
    return spec._replace(shape=shape, dtype=spec.dtype or twin.dtype, format=twin.format)


class KernelTarget:
    def __init__(self, case: Case, kernel: Any) -> None:
        assert case.call is not None
        self.case, self._call, self._kernel = case, case.call, kernel
        self._types: dict[str, Any] = {}  # for the tiler, as the inputs have them
        self.used_fields = set[str]()  # of a product's

    def values(self) -> dict[str, Any]:
        return _values(self._call)

    def inputs(self) -> list[TensorSpec]:
        usual, present = self._call.stated.get("dtype"), self._call.inputs
        return [t._replace(dtype=t.dtype or usual) for t in present if not t.is_absent]

    def outputs(self, inputs: Sequence[TensorSpec], given: _ByName) -> list[TensorSpec]:
        stated, specs = self._call.stated, []
        if inputs:
            bias = next((t.dtype for t in inputs if role_of(t.name) == "bias"), None)
            self._types = {"dtype": inputs[0].dtype, "bias_dtype": bias}
        for spec in (_like_its_input(t, inputs) for t in self._call.outputs if not t.is_absent):
            if spec.shape is None:
                raise InputError("bad-case", f"The output {spec.name} has no shape. Give it one.")
            dtype = spec.dtype or stated.get("out_dtype") or stated.get("dtype", "float16")
            specs.append(spec._replace(dtype=dtype))
        return specs

    def run(self, tensors: _ByName, values: dict[str, Any], outputs: list[Output]) -> None:
        case, call, kernel = self.case, self._call, self._kernel
        chip = find_chip(values["soc"])
        own = dict.fromkeys(t.name for t in (*call.inputs, *call.outputs))
        usual = self._usual_tiling([*own, *call.scalars])
        launch = launching.launch_settings(case, values | {"tiling": usual})
        passed = values | own | {name: by_rank[0] for name, by_rank in tensors.items()}
        if launch.tiling is not None:
            passed["tiling"] = launch.tiling
        passed.setdefault("workspace", launching.new_workspace(chip, launch.workspace))
        if isinstance(kernel, Kernel):
            wanted = [*own, *call.scalars, *["tiling"] * bool(call.tiling)]
            self._require_taken([*wanted, *["workspace"] * bool(launch.workspace)], [*passed])
            tiling = launch.tiling if isinstance(launch.tiling, TCubeTiling) else usual
            blocks = launching.blocks_for(kernel, tiling, launch.block_dim)
            call_by_name(kernel, passed, through=kernel.launcher(blocks, chip))
            return
        inputs = list(dict.fromkeys(spec.name for spec in call.inputs))
        result = call_by_name(kernel, passed | {"block_dim": launch.block_dim or 1}, inputs)
        if result is not None:
            _keep(result, outputs, str(case.kernel))

    def _usual_tiling(self, names: list[str]) -> TCubeTiling | None:
        """The case's or the tiler's, if the tiling function or else the kernel asks for one."""
        case, sizes, own = self.case, self._call.sizes, self._call.tiling
        with resolved(own or self._kernel) as taker:
            is_taken = callable(taker) and "tiling" in launching.roles_of(taker)
        if not is_taken or name_among("tiling", names):
            if case.tiling or case.split_k or case.cores is not None:
                raise InputError(
                    "bad-case",
                    "`cores` and a tiling's fields are for our tiler, and no parameter named "
                    "tiling takes its result. Drop them. `block_dim` counts a launch's blocks.",
                )
            return None
        self.used_fields.update(self._call.stated)
        if isinstance(case.tiling, dict) and "M" in case.tiling:
            return TCubeTiling(**case.tiling)
        if not {"m", "n", "k"} <= set(sizes):
            raise InputError(
                "bad-case",
                f"{own or case.kernel} takes a tiling. Give the case m, n and k for our tiler's "
                "TCubeTiling, or give `tiling` (docs/cases.md).",
            )
        problem = Problem(sizes["m"], sizes["n"], sizes["k"], **self._types | {**self._call.stated})
        cores = find_chip(problem.soc).cube_cores if case.cores is None else case.cores
        return tiling_for(problem, case.tiling, cores, case.split_k)

    def _require_taken(self, wanted: list[str], names: list[str]) -> None:
        parameters = [each.name for each in parameters_of(self._kernel)]
        idle = [name for name in wanted if not name_among(name, parameters)]
        idle = idle or sorted(set(wanted) - set(sources_for(self._kernel, names).values()))
        if idle:
            raise InputError(
                "bad-kernel",
                f"The case gives {idle[0]}, but {self._kernel.name} takes "
                f"({', '.join(parameters)}). Name each tensor and scalar after its parameter.",
            )


def _keep(result: Any, outputs: list[Output], source: str) -> None:
    """Take what a launching function returned as the outputs."""
    named = by_output(result, [output.name for output in outputs], source)
    for output in (each for each in outputs if named.get(each.name) is not None):
        array, own = numbers_of(named[output.name], source), output.arrays[0]
        if array.dtype != own.dtype or array.shape not in (own.shape, output.spec.shape):
            raise KernelError(
                "wrong-result",
                f"{source} returned {array.dtype} of shape {array.shape}, but {output.name} is "
                f"{own.dtype} of shape {own.shape}. Correct the function, or the case.",
            )
        if array.shape != own.shape:
            array = stored_array(array, layout_of(output.spec, is_output=True))
        output.arrays[0] = np.asarray(array, order="C")


class OperatorTarget:
    def __init__(self, case: Case, operator: Any, notes: list[str]) -> None:
        assert case.call is not None
        self._use = use = OperatorUse(case, operator)
        self.case, self._call = case._replace(ranks=use.ranks), case.call
        use.check_msopst_name(notes)
        self.used_fields = {f for f, value in case.call.stated.items() if use.offer(f, value)}
        self._lists = {t.name for t in (*use.inputs, *use.outputs) if t.option is Option.DYNAMIC}
        self._inputs = self._declared(case.call.inputs, [t.name for t in use.inputs], "input")
        self._outputs = self._declared(case.call.outputs, [t.name for t in use.outputs], "output")
        self._types: dict[str, str] = {}  # by the prototype's names, once `inputs` has chosen
        self._specs: list[TensorSpec] = []  # once `outputs` has settled them
        if not case.call.msopst_ops:  # whose reference knows the tensors by the file's names
            self.case = self.case._replace(call=self._with_every_input(case.call))

    def _declared(self, specs: Sequence[TensorSpec], names: list[str], kind: str) -> dict[str, str]:
        """The prototype's name for each of the case's. An msopst case's go by position."""
        own = list(dict.fromkeys(spec.name for spec in specs))
        found = [name_among(name, names) for name in own]
        if is_msopst := bool(self._call.msopst_ops):
            found = self._by_position(own, names)
        declared: dict[str, str] = {}
        for name, other in zip(own, found, strict=True):
            if other is not None and (is_msopst or other not in declared.values()):
                declared[name] = other
            elif not all(spec.is_absent for spec in specs if spec.name == name):
                raise InputError(
                    "bad-case",
                    f"The case gives the {kind} {name}, but {self._use.name}'s {kind}s are: "
                    f"{', '.join(names)}.",
                )
        return declared

    def _by_position(self, own: list[str], names: list[str]) -> list[str | None]:
        """msopst gives a DYNAMIC `x` as the tensors x0, x1 and so on."""
        found, rest = list[str | None](), iter(names)
        for name in own:
            last = found[-1] if found else None
            goes_on = last in self._lists and re.fullmatch(rf"{re.escape(last or '')}\d+", name)
            found.append(last if goes_on else next(rest, None))
        return found

    def _with_every_input(self, call: Call) -> Call:
        """So that a reference can name an optional input that this case leaves out."""
        omitted = (t.name for t in self._use.inputs if t.name not in self._inputs.values())
        absent = (TensorSpec(name, is_absent=True) for name in omitted)
        return call._replace(inputs=(*call.inputs, *absent))

    def values(self) -> dict[str, Any]:
        assert self.case.call is not None
        ranks = {"ranks": self._use.ranks} if self._use.ranks else {}
        return _values(self.case.call) | ranks | self._use.every_attribute()

    def inputs(self) -> list[TensorSpec]:
        """A tensor without a type takes the one that the prototype pairs with the others'."""
        call, use = self._call, self._use
        inputs = [with_header(spec) for spec in call.inputs if not spec.is_absent]
        types = {self._outputs[t.name]: t.dtype for t in call.outputs if not t.is_absent}
        types |= {self._inputs[spec.name]: spec.dtype for spec in inputs}
        for tensors, field in ((use.inputs, "dtype"), (use.outputs, "out_dtype")):
            if tensors and field in call.stated:
                types[tensors[0].name] = types.get(tensors[0].name) or call.stated[field]
        formats = {self._inputs[spec.name]: spec.format for spec in inputs}
        formats |= {self._outputs[t.name]: t.format for t in call.outputs if not t.is_absent}
        self._types = use.choose({name: kind for name, kind in types.items() if kind}, formats)
        return [t._replace(dtype=t.dtype or self._types[self._inputs[t.name]]) for t in inputs]

    def outputs(self, inputs: Sequence[TensorSpec], given: _ByName) -> list[TensorSpec]:
        """In the prototype's order, with the shapes and types that it infers for the rest."""
        call, use, specs = self._call, self._use, list[TensorSpec]()
        names = {declared: own for own, declared in self._inputs.items()}
        for declared in use.outputs:
            own = [t for t in call.outputs if self._outputs.get(t.name) == declared.name]
            if not own and use.is_required(declared):
                own = [TensorSpec(names.get(declared.name, declared.name), rule=self.case.rule)]
                self._outputs[own[0].name] = declared.name
            specs += [_like_its_input(spec, inputs) for spec in own if not spec.is_absent]
        if any(spec.shape is None for spec in specs):
            described = self._described(given, inputs)
            inferred = use.inferred({name: by_rank[0] for name, by_rank in described.items()})
            for index, spec in enumerate(specs):
                if spec.shape is None:
                    shape, dtype = inferred[self._outputs[spec.name]]
                    if shape is None:
                        raise InputError(
                            "bad-case",
                            f"{use.name} infers no shape for {spec.name}. Give the case "
                            f"outputs.{spec.name} = {{ shape = [...] }}.",
                        )
                    specs[index] = spec._replace(shape=shape, dtype=spec.dtype or dtype.name)
        specs = [t._replace(dtype=t.dtype or self._types[self._outputs[t.name]]) for t in specs]
        named = {(self._inputs | self._outputs)[t.name]: t for t in (*inputs, *specs)}
        types = {name: str(spec.dtype) for name, spec in named.items()}
        use.choose(types, {name: spec.format for name, spec in named.items()})
        self._specs = [*inputs, *specs]
        return specs

    def run(self, tensors: _ByName, values: dict[str, Any], outputs: list[Output]) -> None:
        self._use.call(self._described(tensors, self._specs))

    def _described(self, tensors: _ByName, specs: Sequence[TensorSpec]) -> _ByName:
        """Under the prototype's names, each with its format and its plain shape."""
        described: _ByName = {}
        for name, by_rank in tensors.items():
            declared = (self._inputs | self._outputs)[name]
            one = partial(self._use.described, declared)
            shapes = [spec.shape or () for spec in specs if spec.name == name]
            if declared in self._lists or isinstance(by_rank[0], list):
                lists = described.setdefault(declared, [[] for _ in by_rank])
                for earlier, own in zip(lists, by_rank, strict=True):
                    earlier += map(one, own if isinstance(own, list) else [own], shapes)
            else:
                described[declared] = [one(own, shapes[0]) for own in by_rank]
        return described
