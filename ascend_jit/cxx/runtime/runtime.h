// What the runtime's files share. They make one library, which every user's library links to.
#pragma once

#include <setjmp.h>

#include "ascend_jit/bridge.h"

namespace ascend_jit {

struct Repeats;

// One rank's copy of a library's variables. cxx/running/variables.py lays it out, with the bytes
// after it.
struct Variables {
    char* place;
    size_t size;
};

// One run of a kernel's body. cxx/running/crossing.py lays it out, with its __BLOCK_LOCAL__ bytes
// after it.
struct Core {
    uint64_t serial;
    uintptr_t stackTop;  // where the body's own part of the stack starts
    char* blockLocals;
    size_t blockLocalBytes;
    const Repeats* repeats;  // null until it has sent many messages
    uint64_t messages;
    Variables* variables;  // null unless it is a rank's core
};

// The return addresses of the calls that are under way, innermost first.
struct Trace {
    static constexpr int capacity = 64;
    void* frames[capacity];
    int count;
};

// What tells one message from another: its Trace and its words, but not its tensors' offsets.
struct Key {
    static constexpr size_t capacity = 192, maxTensors = 8;
    Key(const Trace& trace, const Word* message, size_t length);
    size_t count = 0;  // 0 if the message cannot be repeated
    size_t tensorCount = 0;
    size_t bucket = 0;
    uint64_t words[capacity];
    Word tensors[maxTensors];
};

// Do what a message did before, if there is a record that fits.
bool repeat(const Repeats& repeats, const Key& key, void* reply, size_t replySize);

// The rows of the log that repeats have made since this was last called.
Bytes takePendingRows();

// A call from Python into C++.
struct Entry {
    sigjmp_buf exit;
    Core* core;   // null on the host
    bool isBody;  // of a kernel, and no callback
    uintptr_t frame;
    void* caller;  // the return address at which a Trace ends
};

// All cores take turns on one stack, so nothing may point to an Entry while Python runs.
struct Thread {
    Entry* entry;
    bool isInPython;
    // Raw reads from `readEnd` up to `readLimit`, by the instruction `reader`, need no message.
    uintptr_t readEnd;
    uintptr_t readLimit;
    void* reader;
    bool hasRawAccess;  // that Python has yet to hear the end of
};

extern thread_local Thread thread __attribute__((tls_model("initial-exec")));

inline Core* runningCore() { return thread.entry != nullptr ? thread.entry->core : nullptr; }

inline uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// The host's values, for a message. A wild pointer faults here, where its line is known.
Bytes checked(const void* start, size_t size);

// Before each message from a thread that the program itself has started.
void adoptThread();

// Send Ctrl-C to another of the program's threads, if one is in a kernel's own code.
bool interruptKernelsThread();

// Tell Python how far the latest raw reads went, and that the latest raw write is done.
void settleRawAccess();

// Let the host touch this much of the device memory that starts here, as it may GmAlloc's.
void shareWithHost(uintptr_t start, size_t size);

// Leave for the Entry, and have Python raise the error for a signal.
[[noreturn]] void leaveAfterSignal(int number, uintptr_t address, const Trace& trace);

}  // namespace ascend_jit
