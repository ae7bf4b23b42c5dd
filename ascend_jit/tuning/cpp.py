"""A tiling as C++.

The vendor's tiler ignores a pinned baseK and has no setter for depths or steps, so no calls on a
tiler can reproduce a tuned tiling. The code sets the struct's own fields in place of `GetTiling`.
"""

from textwrap import wrap

from ascend_jit.host.explain import describe
from ascend_jit.timing import Estimate
from ascend_jit.tuning import words

CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".h", ".hpp", ".inc")
_WIDTH = 97


def setter_calls(estimate: Estimate, total_us: float, needs: list[str]) -> str:
    fields = estimate.tiling.to_dict()
    if not fields["mxTypePara"]:
        del fields["mxTypePara"]  # CANN 8.1 has no setter of that name, and a new struct holds 0
    options = f" with {text}" if (text := str(estimate.options)) else ""
    comments = [
        f"{describe(estimate.problem)}.",
        f"For the {words.TEMPLATE_NAMES[estimate.template]} template{options}. Predicted time: "
        f"{words.microseconds(total_us)} us.",
        *(line for need in needs for line in wrap(need, _WIDTH)),
        "Call this on a new optiling::TCubeTiling in place of GetTiling, which would choose its",
        "own baseK, depths and steps.",
    ]
    lines = [
        *(f"// {comment}" for comment in comments),
        "template <typename Tiling>",
        "inline void SetTunedTiling(Tiling &tiling)",
        "{",
        *(f"    tiling.set_{name}({value});" for name, value in fields.items()),
        "}",
    ]
    return "\n".join(lines) + "\n"
