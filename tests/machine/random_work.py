"""Random copies, vector calls and products, each with the bytes that the vendor's page gives it."""

from random import Random
from typing import NamedTuple

from ascend_jit import ascendc as ac
from tests.machine.happens_before import GM, READ, WRITE, Access, Bytes

BLOCK, FRACTAL, SUMS = 32, 512, 1024  # bytes: of a copy's unit, and of 16 x 16 halves and floats
SIZES = {GM: 64 * SUMS, "UB": 16 * SUMS, "L1": 32 * FRACTAL, "L0C": 32 * SUMS}
SIZES |= dict.fromkeys(["L0A", "L0B"], 16 * FRACTAL)
_FLUSH = "; DataCacheCleanAndInvalid(tensors[0], entireType=CacheLine.ENTIRE_DATA_CACHE)"
QUEUED_BYTES = SUMS  # of each buffer of a queue, which is a memory of its own here


class Call(NamedTuple):
    pipe: str
    accesses: list[Access]  # the target's comes first, if it has one
    text: str  # one line of a kernel, in which `tensors` has one for each access
    dtypes: list[object]
    has_unit_flag: bool = False
    starts_with_barrier: bool = False  # as the vendor's code for Fixpipe to GM does
    ends_in_barrier: bool = False

    def moved(self, steps: list[int]) -> "Call | None":
        """Each operand so many bytes further on, if they all still fit."""
        accesses = [
            access._replace(bytes=access.bytes._replace(first=access.bytes.first + step))
            for access, step in zip(self.accesses, steps, strict=True)
        ]
        fit = all(0 <= a.bytes.first <= size_of(a.memory) - extent_of(a.bytes) for a in accesses)
        return self._replace(accesses=accesses) if fit else None


def size_of(memory):
    return SIZES.get(memory, QUEUED_BYTES)


def extent_of(runs):
    return (runs.count - 1) * runs.pitch + runs.width


def unit_of(memory):
    """Of an address in it."""
    return {"L1": FRACTAL, "L0A": FRACTAL, "L0B": FRACTAL, "L0C": SUMS}.get(memory, BLOCK)


class Drawer:
    """Draws calls whose operands lie within `spread` units of their memories' starts."""

    def __init__(self, random: Random, spread: int, writes_gm_by_scalar: bool) -> None:
        self.random, self.spread, self.writes_gm_by_scalar = random, spread, writes_gm_by_scalar

    def for_vector_core(self, buffers):
        """`buffers` are those of UB that the core may use now."""
        one, two, three = (self.random.choice(buffers) for _ in range(3))
        return self.random.choice(
            [
                lambda: self.copy("MTE2", one, GM),
                lambda: self.copy("MTE2", one, GM),
                lambda: self.copy("MTE3", GM, one),
                lambda: self.copy("MTE3", GM, one, self.random.choice([WRITE, "Add", "Max"])),
                lambda: self.copy("V", one, two),
                lambda: self.add(one, two, three),
                lambda: self.masked(one, two),
                lambda: self.scalar(self.random.choice([one, one, GM])),
            ]
        )()

    def for_cube_core(self):
        side = self.random.choice(["L0A", "L0B"])
        return self.random.choice(
            [
                lambda: self.copy("MTE2", "L1", GM),
                lambda: self.copy("MTE3", GM, "L1"),
                lambda: self.load("MTE1", side, "L1"),
                lambda: self.load("MTE1", side, "L1"),
                lambda: self.load("MTE2", side, GM),
                self.mmad,
                self.mmad,
                self.fixpipe,
                self.fixpipe_to_l1,
                lambda: self.scalar(GM),
            ]
        )()

    def place(self, memory, mode, width, count=1, pitch=0, unit=0):
        unit, runs = unit or unit_of(memory), Bytes(0, width, count, pitch)
        room = min(size_of(memory) - extent_of(runs), self.spread * unit_of(memory))
        return Access(memory, runs._replace(first=self.random.randrange(0, room + 1, unit)), mode)

    def copy(self, pipe, target, source, mode=WRITE):
        count, length = self.random.choice([1, 1, 2, 4]), self.random.randint(1, 3)
        gaps = [self.random.choice([0, 1, 3]) for _ in range(2)]
        shapes = [(length * BLOCK, count, (length + gap) * BLOCK) for gap in gaps]
        accesses = [
            self.place(memory, how, *shape, unit=4 if memory == GM else BLOCK)
            for memory, how, shape in zip((target, source), (mode, READ), shapes, strict=True)
        ]
        text = f"DataCopy(*tensors, DataCopyParams({count}, {length}, {gaps[1]}, {gaps[0]}))"
        if mode != WRITE:
            text = f"SetAtomic{mode}(float32); {text}; SetAtomicNone()"
        return Call(pipe, accesses, text, [ac.float32] * 2)

    def add(self, *buffers):
        count, modes = self.random.choice([3, 8, 20, 64, 100]), (WRITE, READ, READ)
        accesses = [self.place(*each, 4 * count) for each in zip(buffers, modes, strict=True)]
        return Call("V", accesses, f"Add(*tensors, {count})", [ac.float32] * 3)

    def masked(self, target, source):
        lanes, repeats = self.random.choice([5, 16, 64]), self.random.randint(1, 3)
        strides = [self.random.randint(-(-lanes // 8), 9) for _ in range(2)]
        accesses = [
            self.place(memory, mode, 4 * lanes, repeats, stride * BLOCK)
            for memory, mode, stride in zip((target, source), (WRITE, READ), strides, strict=True)
        ]
        text = f"Abs(*tensors, {lanes}, {repeats}, UnaryRepeatParams(1, 1, *{strides}))"
        return Call("V", accesses, text, [ac.float32] * 2)

    def scalar(self, memory):
        if self.random.random() < 0.5 and (memory != GM or self.writes_gm_by_scalar):
            access = self.place(memory, WRITE, 4, unit=4)
            text = "tensors[0].SetValue(0, 0.0)" + _FLUSH * (memory == GM)
            return Call("S", [access], text, [ac.float32])
        access = self.place(memory, READ, 4, unit=4)
        return Call("S", [access], "tensors[0].GetValue(0)", [ac.float32])

    def load(self, pipe, target, source):
        count, stride, gap = (self.random.randint(*ends) for ends in ((1, 3), (1, 2), (0, 1)))
        accesses = [
            self.place(target, WRITE, FRACTAL, count, (1 + gap) * FRACTAL),
            self.place(source, READ, FRACTAL, count, stride * FRACTAL),
        ]
        text = f"LoadData(*tensors, LoadData2DParams(0, {count}, {stride}, 0, {gap}))"
        return Call(pipe, accesses, text, [ac.half] * 2)

    def mmad(self, unit_flag=0):
        m, n = self.random.choice([(1, 1), (1, 2), (2, 2), (3, 3), (2, 5), (4, 3)])  # in fractals
        k, is_first = self.random.randint(1, 2), self.random.random() < 0.5
        accesses = [
            self.place("L0C", WRITE, m * n * SUMS),
            self.place("L0A", READ, m * k * FRACTAL),
            self.place("L0B", READ, k * n * FRACTAL),
        ]
        text = f"Mmad(*tensors, MmadParams{16 * m, 16 * n, 16 * k, unit_flag, False, is_first})"
        dtypes = [ac.float32, ac.half, ac.half]
        return Call("M", accesses, text, dtypes, bool(unit_flag), ends_in_barrier=m * n >= 10)

    def fixpipe(self, sums=None):
        """Given the `sums` of an Mmad with a unit flag, it takes them all with one too."""
        n = sums.bytes.width // SUMS if sums else self.random.randint(1, 3)
        pitch, unit_flag = 16 * n + self.random.choice([0, 8, 40]), 3 if sums else 0
        source = sums._replace(mode=READ) if sums else self.place("L0C", READ, n * SUMS)
        accesses = [self.place(GM, WRITE, 4 * 16 * n, 16, 4 * pitch), source]
        params = f"FixpipeParamsV220({16 * n}, 16, 16, {pitch}, unitFlag={unit_flag})"
        text = f"Fixpipe(*tensors, {params})"
        return Call("FIX", accesses, text, [ac.float32] * 2, bool(sums), starts_with_barrier=True)

    def fixpipe_to_l1(self):
        n, gap = self.random.randint(1, 3), self.random.randint(0, 1)
        accesses = [
            self.place("L1", WRITE, FRACTAL, n, (1 + gap) * FRACTAL),
            self.place("L0C", READ, n * SUMS),
        ]
        params = f"FixpipeParamsV220({16 * n}, 16, 16, {16 + 16 * gap}, False, QuantMode_t.F322F16)"
        text = f"Fixpipe(*tensors, {params}, config=CFG_NZ)"
        return Call("FIX", accesses, text, [ac.half, ac.float32])
