"""ACLRT_LAUNCH_KERNEL for `ascend-jit cc`, which has no ascendc_library to write the headers."""

import re
from collections.abc import Sequence
from pathlib import Path

from ascend_jit.base.errors import InputError
from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.compiling import MAX_SOURCE_BYTES, Options, compile_source
from ascend_jit.cxx.building.stubs import STUBS_FLAG, headers_of, write_headers
from ascend_jit.cxx.building.toolchain import Compiler
from ascend_jit.files.text import read_bytes

_USES_STUBS = re.compile(rb"aclrtlaunch_|ACLRT_LAUNCH_KERNEL")


def with_launch_headers(compiler: Compiler, sources: Sequence[Path], options: Options) -> Options:
    """The options under which these sources build as an ascendc_library's, if they need that."""
    callers = [path for path in sources if _USES_STUBS.search(read_bytes(path, MAX_SOURCE_BYTES))]
    if not (callers or any(re.match(r"-DHAVE_WORKSPACE\b", f) for f in options.preprocessor)):
        return options
    folder = cache.folder_for(cache.digest([path.absolute() for path in sources], options))
    options = options._replace(preprocessor=(*options.preprocessor, STUBS_FLAG, f"-I{folder}"))
    objects = []
    for path in sources:
        try:
            objects.append(compile_source(compiler, path, options).path)
        except InputError as error:
            if path not in callers and "aclrtlaunch_" not in error.message:
                raise  # a caller may only lack the headers, and is compiled again
    write_headers(folder, headers_of(objects))
    return options
