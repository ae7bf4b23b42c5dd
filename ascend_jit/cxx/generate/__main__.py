from ascend_jit.cxx.building.toolchain import INCLUDE
from ascend_jit.cxx.generate.headers import generated_files

for name, text in generated_files().items():
    (INCLUDE / "ascend_jit/generated" / name).write_text(text)
