"""The text of an operator's aclnn headers, and of the functions that they declare."""

import json
from collections.abc import Iterable

from ascend_jit.cxx.aclnn.signatures import Signature

_LAST_OF_FIRST = "uint64_t* workspaceSize, aclOpExecutor** executor"
_OF_SECOND = "void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream"
_HEADER = """\
// Made by ascend-jit from an operator's prototype.
#pragma once

#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {{
#endif

{declarations}
#ifdef __cplusplus
}}
#endif
"""


def headers_of(signatures: Iterable[Signature]) -> dict[str, str]:
    """The text of each, by its file's name."""
    declared: dict[str, dict[str, None]] = {}
    for each in signatures:
        parameters = "".join(f"{formal.c_type} {formal.c_name}, " for formal in each.formals)
        functions = declared.setdefault(each.header, {})
        functions[f"aclnnStatus {each.first}({parameters}{_LAST_OF_FIRST});\n"] = None
        functions[f"aclnnStatus {each.second}({_OF_SECOND});\n"] = None
    return {name: _HEADER.format(declarations="".join(own)) for name, own in declared.items()}


def definitions_of(signatures: dict[str, Signature]) -> str:
    """Each signature is under the facts by which projects.py finds its operator again."""
    lines = ['#include "ascend_jit/aclnn.h"', 'extern "C" {']
    for facts, each in signatures.items():
        parameters = "".join(f"{f.c_type} a{index}, " for index, f in enumerate(each.formals))
        arguments = "".join(f", a{index}" for index in range(len(each.formals)))
        lines.append(
            f"aclnnStatus {each.first}({parameters}{_LAST_OF_FIRST}) {{ return ascend_jit::"
            f"firstStage({json.dumps(facts)}, workspaceSize, executor{arguments}); }}"
        )
    lines += (
        f"aclnnStatus {name}({_OF_SECOND}) {{ return ascend_jit::"
        f'secondStage("{name}", workspace, workspaceSize, executor, stream); }}'
        for name in dict.fromkeys(each.second for each in signatures.values())
    )
    return "\n".join([*lines, "}", ""])
