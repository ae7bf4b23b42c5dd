// Users' code is compiled as if for ThreadSanitizer, and so calls these before each access.
//
// A kernel may touch its stack, its library's variables and device memory. The host may touch
// anything but the last. cxx/running/raw.py does the work for a kernel's accesses to device memory.
#include <link.h>
#include <string.h>

#include "runtime.h"

namespace ascend_jit {
namespace {

constexpr uintptr_t stackLimit = 1 << 20;  // a chip's is smaller, and so are its frames

struct Range {
    uintptr_t start;
    uintptr_t size;
    bool holds(uintptr_t address, size_t bytes) const
    {
        return address - start < size && bytes <= size - (address - start);
    }
};

Range device;
Range segments[16];  // of loaded libraries: those that kernels have used of late
size_t segmentCount;

// What the host may touch of device memory, by the slots of cxx/running/memory.py.
constexpr size_t slotCount = 2048;
Range sharedInSlot[slotCount];

Range& sharedAt(uintptr_t address)
{
    return sharedInSlot[(address - device.start) / (device.size / slotCount) % slotCount];
}

// Host memory that an asynchronous copy is using.
struct Watched {
    Range range;
    bool withReads;
};

constexpr size_t maxWatched = 1 << 16;
Watched watchedOnHost[maxWatched];
size_t watchedCount;
uintptr_t watchedStart = UINTPTR_MAX, watchedEnd = 0;  // of them all

bool isWatched(Range access, bool isWrite)
{
    if (access.start >= watchedEnd || access.start + access.size <= watchedStart) {
        return false;
    }
    for (size_t index = 0; index < watchedCount; ++index) {
        const auto& [range, withReads] = watchedOnHost[index];
        if ((isWrite || withReads) &&
            (range.holds(access.start, 1) || access.holds(range.start, 1))) {
            return true;
        }
    }
    return false;
}

int findSegment(dl_phdr_info* library, size_t /*size*/, void* wanted)
{
    const Range& access = *static_cast<Range*>(wanted);
    for (int index = 0; index < library->dlpi_phnum; ++index) {
        const auto& header = library->dlpi_phdr[index];
        const Range segment = {library->dlpi_addr + header.p_vaddr, header.p_memsz};
        if (header.p_type == PT_LOAD && segment.holds(access.start, access.size)) {
            segments[segmentCount++ % (sizeof segments / sizeof(Range))] = segment;
            return 1;
        }
    }
    return 0;
}

bool isInLibrary(Range access)
{
    for (const Range& segment : segments) {
        if (segment.holds(access.start, access.size)) {
            return true;
        }
    }
    return dl_iterate_phdr(findSegment, &access) != 0;
}

// How far the reads went that needed no message.
uintptr_t endRawAccess()
{
    const uintptr_t end = thread.readEnd;
    thread.hasRawAccess = false;
    thread.readEnd = thread.readLimit = 0;
    return end;
}

// Of the running core's local variables, which change in any loop that is getting somewhere.
uint64_t checksumOfStack(uintptr_t bottom)
{
    uint64_t sum = 0;
    for (uintptr_t place = bottom; place < runningCore()->stackTop; place += sizeof sum) {
        sum = sum * 31 + *reinterpret_cast<const uint64_t*>(place);
    }
    return sum;
}

__attribute__((noinline)) void touchElsewhere(Range access, bool isWrite, void* instruction,
                                              uintptr_t bottom)
{
    if (runningCore() == nullptr) {
        if (!sharedAt(access.start).holds(access.start, access.size)) {
            call("host_access", access.start, access.size, isWrite);
        }
    } else if (!isWrite && access.start == thread.readEnd && instruction == thread.reader &&
               access.start + access.size <= thread.readLimit) {
        thread.readEnd += access.size;
    } else if (device.holds(access.start, 1) || !isInLibrary(access)) {
        const uintptr_t earlierEnd = endRawAccess();
        if (isWrite) {
            call("raw_write", earlierEnd, access.start, access.size);
        } else {
            thread.readLimit = call<uintptr_t>("raw_read", earlierEnd, access.start, access.size,
                                               checksumOfStack(bottom + 2 * sizeof(void*)));
        }
        thread.readEnd = access.start + access.size;
        thread.reader = instruction;
        thread.hasRawAccess = true;
    }
}

__attribute__((always_inline)) inline void touch(const volatile void* pointer, size_t size,
                                                 bool isWrite)
{
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    const auto bottom = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    if (const Core* core = runningCore()) {
        if (Range{bottom, core->stackTop - bottom}.holds(address, size)) {
            return;
        }
    } else if (!device.holds(address, 1) &&
               (watchedCount == 0 || !isWatched({address, size}, isWrite))) {
        return;
    }
    if (size > 0) {
        touchElsewhere({address, size}, isWrite, __builtin_return_address(0), bottom);
    }
}

}  // namespace

void shareWithHost(uintptr_t start, size_t size) { sharedAt(start) = {start, size}; }

void settleRawAccess()
{
    if (thread.hasRawAccess) {
        call("raw_settle", endRawAccess());
    }
}

extern "C" {

void ascend_jit_set_device_memory(uintptr_t start, uintptr_t size) { device = {start, size}; }

void ascend_jit_watch_host(uintptr_t start, size_t size, bool withReads)
{
    if (watchedCount < maxWatched) {
        watchedOnHost[watchedCount++] = {{start, size}, withReads};
        watchedStart = start < watchedStart ? start : watchedStart;
        watchedEnd = start + size > watchedEnd ? start + size : watchedEnd;
    }
}

void ascend_jit_unwatch_host()
{
    watchedCount = watchedEnd = 0;
    watchedStart = UINTPTR_MAX;
}

void ascend_jit_touch(const void* address, size_t size, bool isWrite)
{
    touch(address, size, isWrite);
}

void __tsan_init() {}
void __tsan_func_exit() {}

void __tsan_func_entry(void* /*caller*/)
{
    const Core* core = runningCore();
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    if (core != nullptr && core->stackTop - frame > stackLimit) {
        call("stack_overflow");
    }
}

void __tsan_read_range(void* address, size_t size) { touch(address, size, false); }
void __tsan_write_range(void* address, size_t size) { touch(address, size, true); }
void __tsan_vptr_read(void** address) { touch(address, sizeof *address, false); }
void __tsan_vptr_update(void** address, void* /*table*/) { touch(address, sizeof *address, true); }

#define ASCEND_JIT_ACCESSES(size)                                                    \
    void __tsan_read##size(void* address) { touch(address, size, false); }           \
    void __tsan_write##size(void* address) { touch(address, size, true); }           \
    void __tsan_unaligned_read##size(void* address) { touch(address, size, false); } \
    void __tsan_unaligned_write##size(void* address) { touch(address, size, true); }
ASCEND_JIT_ACCESSES(1)
ASCEND_JIT_ACCESSES(2)
ASCEND_JIT_ACCESSES(4)
ASCEND_JIT_ACCESSES(8)
ASCEND_JIT_ACCESSES(16)

// The compiler turns atomic operations into calls too. They serve the host's standard library.

#define ASCEND_JIT_UPDATE(bits, name, builtin)                                                 \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* address, uint##bits##_t value, \
                                                int)                                           \
    {                                                                                          \
        touch(address, sizeof value, true);                                                    \
        return builtin(address, value, __ATOMIC_SEQ_CST);                                      \
    }

#define ASCEND_JIT_COMPARE(bits, name)                                                        \
    int __tsan_atomic##bits##_##name(uint##bits##_t* address, uint##bits##_t* expected,       \
                                     uint##bits##_t value, int, int)                          \
    {                                                                                         \
        const uint##bits##_t wanted = *expected;                                              \
        *expected = __tsan_atomic##bits##_compare_exchange_val(address, wanted, value, 0, 0); \
        return *expected == wanted;                                                           \
    }

#define ASCEND_JIT_ATOMICS(bits)                                                          \
    ASCEND_JIT_UPDATE(bits, store, __atomic_exchange_n)                                   \
    ASCEND_JIT_UPDATE(bits, exchange, __atomic_exchange_n)                                \
    ASCEND_JIT_UPDATE(bits, fetch_add, __atomic_fetch_add)                                \
    ASCEND_JIT_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                \
    ASCEND_JIT_UPDATE(bits, fetch_and, __atomic_fetch_and)                                \
    ASCEND_JIT_UPDATE(bits, fetch_or, __atomic_fetch_or)                                  \
    ASCEND_JIT_UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                \
    ASCEND_JIT_UPDATE(bits, fetch_nand, __atomic_fetch_nand)                              \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t* address, int)         \
    {                                                                                     \
        touch(address, sizeof *address, false);                                           \
        return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                \
    }                                                                                     \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                            \
        uint##bits##_t* address, uint##bits##_t expected, uint##bits##_t value, int, int) \
    {                                                                                     \
        touch(address, sizeof value, true);                                               \
        return __sync_val_compare_and_swap(address, expected, value);                     \
    }                                                                                     \
    ASCEND_JIT_COMPARE(bits, compare_exchange_strong)                                     \
    ASCEND_JIT_COMPARE(bits, compare_exchange_weak)
ASCEND_JIT_ATOMICS(8)
ASCEND_JIT_ATOMICS(16)
ASCEND_JIT_ATOMICS(32)
ASCEND_JIT_ATOMICS(64)

void __tsan_atomic_thread_fence(int /*order*/) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int /*order*/) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
}

}  // namespace ascend_jit
