"""The graph's types and formats, as an operator's host and its kernel each spell them."""

from ascend_jit.mc2.enums import Format

# By number. Nothing is number 5.
_TYPES = """
    FLOAT FLOAT16 INT8 INT32 UINT8 _ INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING
    DUAL_SUB_INT8 DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE
    STRING_REF DUAL VARIANT BF16 UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2
    FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3 FLOAT4_E2M1 FLOAT4_E1M2 MAX
""".split()  # noqa: SIM905
DATA_TYPES = {f"DT_{name}": number for number, name in enumerate(_TYPES) if name != "_"}
FORMATS = {member.name: member.value for member in Format}


def host_enums() -> list[str]:
    """The lines of a header. The names that start with C_ are for template parameters."""
    lines = []
    for kind, members in (("DataType", DATA_TYPES), ("Format", FORMATS)):
        entries = [f"{name} = {number}" for name, number in members.items()]
        lines.append(f"namespace ge {{ enum {kind} {{ {', '.join(entries)} }}; }}")
        lines.append(f"enum {{ C_{', C_'.join(entries)} }};")
    return lines


def kernel_macros() -> list[str]:
    return [f"#define {name} {number}" for name, number in (DATA_TYPES | FORMATS).items()]
