"""An operator's kernel, built for each combination of types and tiling key as calls need it."""

import tempfile
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ascend_jit.ascendc.kernel import KernelMetaType
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import InputError
from ascend_jit.chips import Chip
from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.cache import Product
from ascend_jit.cxx.building.compiling import Options, preprocess_source
from ascend_jit.cxx.library import build_instance
from ascend_jit.cxx.operators.choices import Tensor, choose, tensors_of
from ascend_jit.cxx.operators.definitions import Declared
from ascend_jit.cxx.operators.layouts import Side
from ascend_jit.cxx.operators.project import Project
from ascend_jit.cxx.operators.reading import StructCheck, struct_check
from ascend_jit.cxx.operators.spills import without_spill
from ascend_jit.cxx.operators.survey import Survey, survey
from ascend_jit.cxx.operators.twins import bare_name, twins_of
from ascend_jit.cxx.running.kernel_types import inferred_type
from ascend_jit.cxx.running.kernels import CxxKernel
from ascend_jit.cxx.running.memory import SLACK
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Program
from ascend_jit.mc2.arguments import Arguments
from ascend_jit.mc2.declaring import bad_prototype
from ascend_jit.mc2.operators import adopt, snake_case
from ascend_jit.mc2.prototype import CONFIG_NAMES
from ascend_jit.mc2.stages import tensors_on

_PRELUDE = "-includeascend_jit/operators/kernel.h"


class OperatorKernel(CxxKernel):
    """Its last parameter but one gets the user's part of the workspace, whatever its name."""

    def __init__(
        self,
        built: CxxKernel,
        kernel_type: str | None,
        shared_type: KernelMetaType | None,
        check: StructCheck,
    ) -> None:
        """`shared_type` is the one that the operator's other code decides, if it states none."""
        vars(self).update(vars(built), bodies={})
        self._shared_type = shared_type
        stated, self._check = kernel_type or built.facts.type, check
        self.facts = built.facts._replace(type=stated, workspace=len(built.names) - 2)
        for side, body in built.bodies.items():
            self.add_body(side, body)

    def _inferred_type(self, bodies: Iterable[int]) -> KernelMetaType:
        return inferred_type(bodies) if self._shared_type is None else self._shared_type

    def program(self, values: list[Any], workspace: Any, keywords: Sequence[str] = ()) -> Program:
        for value in values[:-2]:  # a tensor comes from aclrtMalloc on a chip
            for address in value if isinstance(value, tuple) else filter(None, [value]):
                address.buffer.slack = SLACK
        # One of the vendor's samples does without, as MIX_AIV_1_0.
        is_mixed = (self.facts.type or "").endswith(("_1_1", "_1_2"))
        if is_mixed and not workspace.buffer.array.size:
            warn(
                "not-on-a2",
                f"{self.name} is {self.facts.type}, and the vendor requires a workspace for that "
                "type. Ask for some bytes with GetWorkspaceSizes.",
            )
        values = [None if value == () else value for value in values]  # an empty DYNAMIC list
        program = super().program(values, workspace, keywords)

        def run_core(core: Core) -> None:
            struct_check.set(self._check)
            core.launch.trim_copy = without_spill
            program.body(core)

        return program._replace(body=run_core)


class Variants:
    def __init__(self, project: Project, host: Side, declared: Declared) -> None:
        self._project, self._host, self._declared = project, host, declared
        self._host_files = {path: path.read_bytes() for path in host.files()}
        self._kernels: dict[tuple[str, tuple[Tensor, ...], int], OperatorKernel] = {}
        self._lock = threading.RLock()  # ranks may have a thread each

    def kernel_for(self, arguments: Arguments, key: int) -> OperatorKernel:
        families, declared = self._declared.prototype.tensors, [*arguments.tensors]
        family = next(name for name, own in families.items() if own == declared)
        return self._kernel(family, tensors_of(declared, arguments.column), key)

    def _kernel(self, family: str, tensors: tuple[Tensor, ...], key: int) -> OperatorKernel:
        variant = family, tensors, key
        with self._lock:
            if variant not in self._kernels:
                self._kernels[variant] = self._build(*variant)
            return self._kernels[variant]

    def try_kernel(self, chip: Chip) -> None:
        """Raise the error of a kernel that builds neither as its first variant nor as its last."""
        declared, errors = tensors_on(self._declared.prototype, chip), []
        family, columns = (
            CONFIG_NAMES[chip.family],
            range(len(declared[0].dtypes) if declared else 1),
        )
        for end in (0, -1):
            tensors = tensors_of(declared, columns[end])
            try:
                if not (found := self._surveyed(family, tensors)[-1]).parameters:  # no template
                    self._build(family, tensors, (found.keys or [0])[end])
                return
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _surveyed(
        self, family: str, tensors: tuple[Tensor, ...]
    ) -> tuple[Path, str, list[str], Survey]:
        """The kernel's file, its name, its flags, and what its text says."""
        name, settings = self._declared.prototype.name, self._declared.configs[family].settings
        function = settings.get("opInterface.value", snake_case(name))
        stem = settings.get("opFile.value", snake_case(name))
        source = self._project.kernel_source(name, family, stem, function)
        flags = [_PRELUDE, *(flag for tensor in tensors for flag in tensor.flags())]
        flags += self._project.kernel_flags(name, family)
        options = Options((*flags, "-DASCEND_JIT_SURVEY"))
        text = preprocess_source(self._host.compiler, source, options)
        found = survey(text.path.read_text("latin-1"))
        if function not in found.words:
            raise bad_prototype(
                f"{source} has no kernel named {function}. Give {name}'s kernel that name, or "
                'state its own with ExtendCfgInfo("opInterface.value", ...).'
            )
        return source, function, flags, found

    def _build(self, family: str, tensors: tuple[Tensor, ...], key: int) -> OperatorKernel:
        prototype, _, structs = self._declared
        source, function, flags, found = self._surveyed(family, tensors)
        choice = choose(found, source.name, tensors, key)
        flags += f"-DTILING_KEY_VAR={choice.key}UL", *self._struct_flags(found)
        options = Options((f"-DDETERMINISTIC_MODE={int(choice.is_deterministic)}", *flags))
        instance = function + choice.template_arguments
        try:
            built = _built(source, options, instance)
        except InputError:
            if "failAssert" not in found.words:
                raise
            # A chip's build drops ASSERT, so the conditions in shipped kernels may not compile.
            options = Options((*options.preprocessor, "-DASCEND_JIT_DROP_ASSERTS"))
            built = _built(source, options, instance)
        twins = set() if found.has_plain_structs else {*structs.fields}
        has_keyed = found.has_keyed_structs if found.has_plain_structs else structs.registered[1:]
        own = Side(self._host.compiler, (source,), options)
        check = StructCheck(self._host, own, twins, bool(has_keyed))
        self._require_unedited(own)
        is_stated = choice.kernel_type or built.facts.type
        shared = None if is_stated else self._shared_type(family, tensors, choice.key, found, built)
        kernel = OperatorKernel(built, choice.kernel_type, shared, check)
        adopt(prototype, function, kernel)
        if numbers := [name for i, name in enumerate(built.names) if i not in built.pointers]:
            raise bad_prototype(
                f"{function}'s parameter {numbers[0]} is no GM_ADDR. A call passes only tensors, "
                "the workspace and the tiling, so send numbers in the tiling data."
            )
        return kernel

    def _shared_type(
        self, family: str, tensors: tuple[Tensor, ...], key: int, found: Survey, built: CxxKernel
    ) -> KernelMetaType | None:
        """The vendor's build infers one type for all keys: from the text, or from the first key."""
        if "registerObjects" in found.words and not built.facts.cube_only:  # REGIST_MATMUL_OBJ
            return KernelMetaType.KERNEL_TYPE_MIX_AIC_1_2
        if found.parameters or not found.keys or key == found.keys[0]:
            return None
        first = self._kernel(family, tensors, found.keys[0])
        return inferred_type(body.address for side, body in first.bodies.items() if side != "host")

    def _require_unedited(self, kernel: Side) -> None:
        """The host is built when the operator is loaded, and a kernel perhaps much later."""
        for path in kernel.files() & self._host_files.keys():
            if path.read_bytes() != self._host_files[path]:
                raise InputError(
                    "bad-project",
                    f"{path} has changed since the operator's host was built from it. Call "
                    "load_operator again.",
                )

    def _struct_flags(self, found: Survey) -> list[str]:
        default, structs, flags = found.default_struct, self._declared.structs, []
        if structs.registered and not found.has_plain_structs:
            default = bare_name(structs.registered[0])
            flags.append(f"-include{_kept(twins_of(structs))}")
        return [*flags, f"-DASCEND_JIT_TILING_STRUCT={default}"] if default else flags


def _built(source: Path, options: Options, instance: str) -> CxxKernel:
    try:
        return build_instance(source, options, instance)
    except InputError as error:
        if "<the kernel that was asked for>" in error.message:
            error.message += (
                "\nnote: The kernel must be in no namespace, and have a template parameter for "
                "each of ASCENDC_TPL_ARGS_DECL's, if any."
            )
        raise


def _kept(header: str) -> Path:
    """A file in the cache, which is named by its text."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "twins.h")
        path.write_text(header, "utf-8")
        return cache.keep(None, Product(path, [])).path
