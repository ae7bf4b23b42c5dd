"""`OpDef` and its builders: what an operator takes, and where it runs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

from ascend_jit.base.errors import shorten, unsupported
from ascend_jit.base.integers import as_flag
from ascend_jit.mc2.attributes import Attribute, OpAttrDef, read_attribute
from ascend_jit.mc2.columns import in_columns
from ascend_jit.mc2.declaring import PartlyEmulated, bad_prototype
from ascend_jit.mc2.enums import Option
from ascend_jit.mc2.parameters import OpParamDef, Parameter

CONFIG_NAMES = {"Atlas A2": "ascend910b", "Atlas A3": "ascend910_93"}


class Prototype(NamedTuple):
    """All that an `OpDef` has declared, once it has been checked."""

    name: str
    tensor_names: list[str]  # the inputs, and then the outputs
    tensors: dict[str, list[Parameter]]  # in that order, for each family of chips
    attributes: list[Attribute]
    groups: list[Attribute]  # those that name a communicator
    tile: Callable[[Any], Any]
    launches_when_empty: bool  # even if no output has an element
    infer_shapes: Callable[[Any], Any] | None = None
    infer_types: Callable[[Any], Any] | None = None
    has_strict_formats: bool = False


class _Tensors(PartlyEmulated):
    """Declaring a name again returns its builder, as in C++."""

    # Made on first use, so that a subclass need not call our __init__.
    @cached_property
    def _inputs(self) -> dict[str, OpParamDef]:
        return {}

    @cached_property
    def _outputs(self) -> dict[str, OpParamDef]:
        return {}

    def Input(self, name: str) -> OpParamDef:
        """Declare the next input. `name` is a Python identifier, and its keyword in a call."""
        return self._inputs.setdefault(name, OpParamDef(name, is_output=False))

    def Output(self, name: str) -> OpParamDef:
        """Declare the next output. It may have the name of an input, to work in place."""
        return self._outputs.setdefault(name, OpParamDef(name, is_output=True))


class OpAICoreConfig(_Tensors):
    """One chip's own declarations of tensors. Its flags steer only the graph compiler."""

    def __init__(self, soc: str = "") -> None:
        """`soc` is without effect: `AddConfig` names the chip."""

    def DynamicCompileStaticFlag(self, flag: bool = True) -> Self:
        """A switch of the graph compiler, without effect on a single-operator call."""
        return self

    def ExtendCfgInfo(self, key: str = "", value: str = "") -> Self:
        """A setting of the graph compiler, without effect on a single-operator call."""
        return self

    DynamicFormatFlag = DynamicRankSupportFlag = DynamicShapeSupportFlag = DynamicCompileStaticFlag
    NeedCheckSupportFlag = PrecisionReduceFlag = DynamicCompileStaticFlag


class OpAICoreDef(PartlyEmulated):
    """What `OpDef.AICore` returns: the operator's tiling function and chips."""

    def __init__(self) -> None:
        self._tiling: Callable[[Any], Any] | None = None
        self._configs: dict[str, OpAICoreConfig] = {}
        self._launches_when_empty = False

    def SetTiling(self, function: Callable[[Any], Any]) -> Self:
        """`function(context)` fills a TilingContext, and returns GRAPH_SUCCESS or GRAPH_FAILED."""
        if not callable(function):
            raise bad_prototype(f"SetTiling needs a function, not {shorten(function)}.")
        self._tiling = function
        return self

    def LaunchWithZeroEleOutputTensors(self, launchFlag: bool) -> Self:
        """Run the kernel even if every output is empty. By default such a call launches nothing."""
        self._launches_when_empty = as_flag(launchFlag, "launchFlag")
        return self

    def SetCheckSupport(self, function: Callable[..., Any]) -> Self:
        """For graph mode. A single-operator call never runs it."""
        return self

    SetOpSelectFormat = SetOpSpecInfo = SetOpSupportInfo = SetParamGeneralize = SetCheckSupport

    def AddConfig(self, soc: str, config: OpAICoreConfig | None = None) -> None:
        """Build the operator for a family: "ascend910b" is Atlas A2, and "ascend910_93" is A3.

        `config` may declare tensors anew for that family alone.
        """
        family = read_attribute("String", soc, "AddConfig's soc").strip().lower()
        if family == "ascendxxx":
            raise bad_prototype(
                'AddConfig got the placeholder "ascendxxx". Write "ascend910b" for Atlas A2, or '
                '"ascend910_93" for A3.'
            )
        if family in self._configs:
            raise bad_prototype(f"AddConfig got {soc!r} twice; call it once for each chip.")
        if not isinstance(config, OpAICoreConfig | None):
            raise bad_prototype(f"AddConfig takes an OpAICoreConfig, not {shorten(config)}.")
        self._configs[family] = config or OpAICoreConfig()


class OpMC2Def(PartlyEmulated):
    """What `OpDef.MC2` returns: the operator's communicators."""

    def __init__(self) -> None:
        self._attributes: dict[str, OpAttrDef] = {}  # all of the operator's
        self._groups: list[str] | None = None  # None until MC2() is called
        self._servers: dict[str, Any] = {}  # by family, and under "" for the others

    def HcclGroup(self, names: str | list[str] | tuple[str, ...]) -> Self:
        """Name the attribute, or the two, whose value is a communicator's name."""
        groups = self._groups = self._groups or []
        for name in names if isinstance(names, list | tuple) else [names]:
            attribute = self._attributes.get(name) if isinstance(name, str) else None
            declared = attribute.declared if attribute else Attribute("")
            if (declared.kind, declared.option) != ("String", Option.REQUIRED):
                raise bad_prototype(
                    f"HcclGroup got {shorten(name)}, and takes the name of a required string "
                    'attribute, or a list of two. Declare it first: Attr("group")'
                    '.AttrType(REQUIRED).String(), then HcclGroup("group").'
                )
            groups += [name] * (name not in groups)
        if len(groups) > 2:
            raise bad_prototype(f"HcclGroup got {groups}; an operator has at most 2 communicators.")
        return self

    def HcclServerType(self, type: Any, soc: str | None = None) -> None:
        """Choose the server for one family of chips, or for all. Ours have only AICPU, or 0."""
        self._servers[(soc or "").strip().lower()] = type


class OpDef(_Tensors):
    """Subclass it, declare the operator in `__init__`, and pass the class to `OP_ADD`.

    class AddCustom(OpDef):
        def __init__(self, name):
            self.Input("x").DataType([DT_FLOAT16])
            self.Output("y").DataType([DT_FLOAT16])
            self.AICore().SetTiling(tiling_function).AddConfig("ascend910b")
    """

    _has_strict_formats = False

    @cached_property
    def _ai_core(self) -> OpAICoreDef:
        return OpAICoreDef()

    @cached_property
    def _mc2(self) -> OpMC2Def:
        return OpMC2Def()

    @cached_property
    def _inference(self) -> dict[str, Callable[[Any], Any]]:
        return {}

    def __init__(self, name: str = "") -> None:
        """`name` is the class's own, which OP_ADD passes as in C++."""

    def Attr(self, name: str) -> OpAttrDef:
        """Declare the next attribute, which a call passes by `name`. Then give it a type."""
        return self._mc2._attributes.setdefault(name, OpAttrDef(name))

    def AICore(self) -> OpAICoreDef:
        """Where the tiling function and the chips are declared."""
        return self._ai_core

    def MC2(self) -> OpMC2Def:
        """Make this an MC2 operator, which runs on several ranks. Call `HcclGroup` next."""
        self._mc2._groups = self._mc2._groups or []
        return self._mc2

    def SetInferShape(self, function: Callable[..., Any]) -> Self:
        """`function(context)` gives the outputs' shapes, for `infer_outputs`. No call runs it."""
        self._inference["shapes"] = function
        return self

    def SetInferDataType(self, function: Callable[..., Any]) -> Self:
        """`function(context)` gives the outputs' types, for `infer_outputs`. No call runs it."""
        self._inference["types"] = function
        return self

    def SetInferShapeRange(self, function: Callable[..., Any]) -> Self:
        """For graph mode. As on a chip, a single-operator call never runs it."""
        return self

    def EnableFallBack(self) -> Self:
        """For graph mode, and without effect here."""
        return self

    def FormatMatchMode(self, option: Any) -> Self:
        """With STRICT, or 1, an aclTensor in NCHW is not one in ND. Arrays carry no format."""
        self._has_strict_formats = option == 1 or str(option).upper().endswith("STRICT")
        return self

    def Comment(self, section: Any, comment: str) -> Self:
        """For the headers that the vendor generates, and without effect here."""
        return self


def prototype_of(definition: OpDef) -> Prototype:
    """What `definition` has declared. Refuses what is incomplete or inconsistent."""
    name, core, groups = type(definition).__name__, definition._ai_core, definition._mc2._groups
    if core._tiling is None:
        raise bad_prototype(f"{name} has no tiling function. Call AICore().SetTiling(function).")
    if not core._configs:
        raise bad_prototype(f'{name} runs on no chip. Call AICore().AddConfig("ascend910b").')
    if groups == []:
        raise bad_prototype(f'{name} names no communicator. Call MC2().HcclGroup("group").')
    if groups:
        definition._mc2.HcclGroup(groups.copy())  # in case an attribute was changed afterwards
    tensor_names = [*definition._inputs, *definition._outputs]
    attributes = {key: builder.declared for key, builder in definition._mc2._attributes.items()}
    if "soc" in (*tensor_names, *attributes):
        raise bad_prototype(f"{name} declares soc, which names the chip in a call. Rename it.")
    for attribute in attributes.values():
        start = f"{name}'s attribute {attribute.name}"
        if not attribute.kind:
            raise bad_prototype(f"{start} has no type. Add .String(), .Int() or another.")
        if attribute.option is Option.OPTIONAL and attribute.default is None:
            raise bad_prototype(f"{start} is OPTIONAL; give it a default, in {attribute.kind}().")
        if attribute.name in tensor_names:
            raise bad_prototype(f"{start} has the name of a tensor. Rename one of them.")
    tensors = {}
    for family, config in core._configs.items():
        inputs, outputs = definition._inputs | config._inputs, definition._outputs | config._outputs
        builders = *inputs.values(), *outputs.values()
        tensors[family] = in_columns([builder.declared for builder in builders], name)
    _check_servers(definition._mc2._servers, [*core._configs], name)
    declared, named_groups = [*attributes.values()], [attributes[key] for key in groups or ()]
    return Prototype(
        name,
        tensor_names,
        tensors,
        declared,
        named_groups,
        core._tiling,
        core._launches_when_empty,
        infer_shapes=definition._inference.get("shapes"),
        infer_types=definition._inference.get("types"),
        has_strict_formats=definition._has_strict_formats,
    )


def _check_servers(servers: dict[str, Any], families: list[str], name: str) -> None:
    for family in servers.keys() - {"", *families}:
        raise bad_prototype(
            f'{name} has an HcclServerType for {family}. Add AddConfig("{family}").'
        )
    for family in {*families} & {*CONFIG_NAMES.values()}:
        server = servers.get(family, servers.get("", 0))
        if server != 0 and not str(server).upper().endswith("AICPU"):
            raise unsupported(f"The server {shorten(server)} on {family}", "Use AICPU.")
