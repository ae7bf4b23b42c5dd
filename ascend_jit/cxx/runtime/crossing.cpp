// Going from Python into C++, and from C++ back into Python.
#include <alloca.h>
#include <execinfo.h>
#include <string.h>
#include <sys/types.h>

#include "runtime.h"

// CPython's stable ABI, so that building this needs no Python.h.
struct PyObject;
extern "C" {
PyObject* PyLong_FromLongLong(long long);
PyObject* PyLong_FromUnsignedLongLong(unsigned long long);
PyObject* PyFloat_FromDouble(double);
PyObject* PyBytes_FromStringAndSize(const char*, ssize_t);
int PyBytes_AsStringAndSize(PyObject*, char**, ssize_t*);
PyObject* PyObject_GetItem(PyObject*, PyObject*);
PyObject* PyObject_Vectorcall(PyObject*, PyObject* const*, size_t, PyObject*);
void Py_DecRef(PyObject*);
void PyErr_Fetch(PyObject**, PyObject**, PyObject**);
void PyErr_NormalizeException(PyObject**, PyObject**, PyObject**);
int PyGILState_Ensure();
void PyGILState_Release(int);
void* PyEval_SaveThread();
void PyEval_RestoreThread(void*);
}

namespace ascend_jit {

thread_local Thread thread;

namespace {

PyObject* names;      // the object for the address of each name's text
PyObject* noteTrace;  // called before each message
PyObject* abandon;    // ends the process, after an error that has no Entry to return to

Core* ownerOfBlockLocals;
Variables* variablesInPlace;

constexpr uint64_t messagesBeforeRepeats = 40;  // records would only slow a short core down

struct Signal {
    int number;
    uintptr_t address;
    Trace trace;
} caught;

char* savedBlockLocals(Core* core) { return reinterpret_cast<char*>(core + 1); }

void bringRanksVariables(Variables* own)
{
    if (own == nullptr || own == variablesInPlace) {
        return;
    }
    if (Variables* other = variablesInPlace) {
        memcpy(other + 1, other->place, other->size);
    }
    memcpy(own->place, own + 1, own->size);
    variablesInPlace = own;
}

// The __BLOCK_LOCAL__ variables lie among the rank's, so they leave first and come in last.
void bringVariables(Core* core)
{
    if (core == nullptr) {
        return;
    }
    Core* const owner = ownerOfBlockLocals;
    const bool hasOthers = core->blockLocalBytes != 0 && core != owner;
    if (hasOthers && owner != nullptr) {
        memcpy(savedBlockLocals(owner), owner->blockLocals, owner->blockLocalBytes);
    }
    bringRanksVariables(core->variables);
    if (hasOthers) {
        memcpy(core->blockLocals, savedBlockLocals(core), core->blockLocalBytes);
        ownerOfBlockLocals = core;
    }
}

void cutAtEntry(Trace& trace, const Entry* entry)
{
    for (int index = 0; entry != nullptr && index < trace.count; ++index) {
        if (trace.frames[index] == entry->caller) {
            trace.count = index;
        }
    }
}

// A kernel's code has frame pointers. The host's may not, and is seldom in a hurry.
void traceCalls(Trace& trace, const Entry* entry)
{
    if (entry == nullptr || entry->core == nullptr) {
        trace.count = backtrace(trace.frames, Trace::capacity);
        cutAtEntry(trace, entry);
        return;
    }
    trace.count = 0;
    auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    while (frame < entry->frame && trace.count < Trace::capacity) {
        auto* const record = reinterpret_cast<void**>(frame);
        trace.frames[trace.count++] = record[1];
        if (reinterpret_cast<uintptr_t>(record[0]) <= frame) {
            break;
        }
        frame = reinterpret_cast<uintptr_t>(record[0]);
    }
}

PyObject* valueOf(const Word& word)
{
    switch (word.kind) {
        case WordKind::Signed:
        case WordKind::Offset:
            return PyLong_FromLongLong(static_cast<long long>(word.bits));
        case WordKind::Real: {
            double number = 0;
            memcpy(&number, &word.bits, sizeof number);
            return PyFloat_FromDouble(number);
        }
        case WordKind::Bytes:
            return PyBytes_FromStringAndSize(reinterpret_cast<const char*>(word.bits), word.size);
        case WordKind::Name: {
            PyObject* key = PyLong_FromUnsignedLongLong(word.bits);
            PyObject* value = key != nullptr ? PyObject_GetItem(names, key) : nullptr;
            Py_DecRef(key);
            return value;
        }
        default:
            return PyLong_FromUnsignedLongLong(word.bits);
    }
}

// The value of a message, or null with Python's error set.
PyObject* evaluate(const Word* words, size_t count)
{
    auto** stack = static_cast<PyObject**>(alloca(count * sizeof(void*)));
    size_t depth = 0;
    for (const Word* word = words; word != words + count; ++word) {
        PyObject* value = nullptr;
        size_t kept = depth;
        if (word->kind == WordKind::Call) {
            kept = depth - word->size - 1;
            value = PyObject_Vectorcall(stack[kept], stack + kept + 1, word->size, nullptr);
        } else {
            value = valueOf(*word);
        }
        while (depth > (value != nullptr ? kept : 0)) {
            Py_DecRef(stack[--depth]);
        }
        if (value == nullptr) {
            return nullptr;
        }
        stack[depth++] = value;
    }
    return stack[0];
}

template <typename... _Words>
bool tell(const char* name, const _Words&... arguments)
{
    const Word words[] = {{WordKind::Name, 0, reinterpret_cast<uintptr_t>(name)},
                          arguments...,
                          {WordKind::Call, sizeof...(arguments), 0}};
    PyObject* result = evaluate(words, sizeof words / sizeof(Word));
    Py_DecRef(result);
    return result != nullptr;
}

Word wordOf(uint64_t number) { return {WordKind::Unsigned, 0, number}; }

Word wordOf(Bytes bytes)
{
    return {WordKind::Bytes, static_cast<uint32_t>(bytes.size),
            reinterpret_cast<uintptr_t>(bytes.start)};
}

bool ask(const Trace& trace, const Word* words, size_t count, void* reply, size_t replySize)
{
    const auto* frames = reinterpret_cast<const char*>(trace.frames);
    PyObject* calls = PyBytes_FromStringAndSize(frames, trace.count * ssize_t{sizeof(void*)});
    PyObject* noted = calls != nullptr ? PyObject_Vectorcall(noteTrace, &calls, 1, nullptr) : calls;
    Py_DecRef(calls);
    Py_DecRef(noted);
    PyObject* result = noted != nullptr ? evaluate(words, count) : nullptr;
    bool isAnswered = result != nullptr;
    if (isAnswered && replySize > 0) {
        char* bytes = nullptr;
        ssize_t size = 0;
        isAnswered = PyBytes_AsStringAndSize(result, &bytes, &size) == 0;
        if (isAnswered) {
            memcpy(reply, bytes, static_cast<size_t>(size) < replySize ? size : replySize);
        }
    }
    Py_DecRef(result);
    return isAnswered;
}

// The same, for a core whose messages may be repeated.
bool askAndRecord(const Trace& trace, const Word* words, size_t count, void* reply,
                  size_t replySize)
{
    if (!tell("catch_up", wordOf(takePendingRows())) ||
        !ask(trace, words, count, reply, replySize)) {
        return false;
    }
    const Key key(trace, words, count);
    const Word& name = words[replySize > 0 ? 1 : 0];  // the first would be the reply's encoder
    return tell("publish", wordOf(name.bits), wordOf(key.bucket),
                wordOf({key.words, key.count * sizeof *key.words}),
                wordOf({key.tensors, key.tensorCount * sizeof *key.tensors}),
                wordOf({reply, replySize}));
}

void abandonProcess()
{
    PyObject* kind = nullptr;
    PyObject* error = nullptr;
    PyObject* traceback = nullptr;
    PyErr_Fetch(&kind, &error, &traceback);
    PyErr_NormalizeException(&kind, &error, &traceback);
    PyObject_Vectorcall(abandon, &error, 1, nullptr);
    __builtin_trap();
}

void sendFrom(const Trace& trace, const Word* words, size_t count, void* reply, size_t replySize)
{
    Entry* const entry = thread.entry;
    Core* const core = runningCore();
    if (entry == nullptr) {
        adoptThread();
    }
    thread.isInPython = true;
    thread.entry = nullptr;
    const int lock = core == nullptr ? PyGILState_Ensure() : 0;  // a kernel holds it throughout
    const bool isBusy =
        core != nullptr && entry->isBody && ++core->messages > messagesBeforeRepeats;
    const bool isAnswered = (isBusy ? askAndRecord : ask)(trace, words, count, reply, replySize);
    if (!isAnswered && entry == nullptr) {
        abandonProcess();
    }
    if (core == nullptr) {
        PyGILState_Release(lock);
    }
    if (!isAnswered) {
        siglongjmp(entry->exit, 1);
    }
    bringVariables(core);
    thread.entry = entry;
    thread.isInPython = false;
}

void reportSignal(const Signal& signal)
{
    const Word words[] = {{WordKind::Name, 0, reinterpret_cast<uintptr_t>("signal")},
                          {WordKind::Signed, 0, static_cast<uint64_t>(signal.number)},
                          {WordKind::Unsigned, 0, signal.address},
                          {WordKind::Unsigned, 0, reinterpret_cast<uintptr_t>(&words)},
                          {WordKind::Call, 3, 0}};
    sendFrom(signal.trace, words, sizeof words / sizeof(Word), nullptr, 0);
}

using Runner = void (*)(void (*)(), char*);

__attribute__((noinline)) void runInside(Entry& entry, Runner runner, void (*function)(),
                                         const char* arguments, size_t size)
{
    entry.frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    entry.caller = __builtin_return_address(0);
    if (entry.core != nullptr && entry.core->stackTop == 0) {
        entry.core->stackTop = entry.frame;
    }
    auto* const block = static_cast<char*>(memcpy(alloca(size + 1), arguments, size));
    bringVariables(entry.core);
    thread.entry = &entry;
    thread.isInPython = false;
    runner(function, block);
    settleRawAccess();
    if (entry.isBody && entry.core->repeats != nullptr) {
        call("tuple_of");  // any message takes the last rows along
    }
}

}  // namespace

void Message::push(WordKind kind, uint64_t bits, uint32_t size)
{
    if (count_ == capacity) {
        __builtin_trap();
    }
    words_[count_++] = {kind, size, bits};
}

void Message::pushName(const char* name)
{
    push(WordKind::Name, reinterpret_cast<uintptr_t>(name));
}

void leaveAfterSignal(int number, uintptr_t address, const Trace& trace)
{
    caught = {number, address, trace};
    cutAtEntry(caught.trace, thread.entry);
    if (thread.entry == nullptr) {
        reportSignal(caught);
    }
    thread.isInPython = true;
    siglongjmp(thread.entry->exit, 2);
}

extern "C" {

void ascend_jit_attach(PyObject* theNames, PyObject* theNoteTrace, PyObject* theAbandon)
{
    names = theNames;
    noteTrace = theNoteTrace;
    abandon = theAbandon;
    void* frame = nullptr;
    backtrace(&frame, 1);  // its first call loads a library, which a signal handler must not do
}

// Run `function`, on a core or on the host. After a failure, Python's error is set.
void ascend_jit_enter(Runner runner, void (*function)(), const char* arguments, size_t size,
                      Core* core)
{
    Entry entry;
    entry.core = core;
    entry.isBody = core != nullptr && core->stackTop == 0;
    void* const lock = core == nullptr ? PyEval_SaveThread() : nullptr;  // for the host's threads
    switch (sigsetjmp(entry.exit, 0)) {
        case 0:
            runInside(entry, runner, function, arguments, size);
            break;
        case 2:
            reportSignal(caught);  // it fails, and so comes back here
            break;
        default:
            break;
    }
    thread = {nullptr, true, 0, 0, nullptr, false};
    if (entry.isBody && ownerOfBlockLocals == core) {
        ownerOfBlockLocals = nullptr;
    }
    if (core == nullptr) {
        PyEval_RestoreThread(lock);
    }
}

void ascend_jit_send(const Word* words, size_t count, void* reply, size_t replySize)
{
    settleRawAccess();
    Trace trace;
    traceCalls(trace, thread.entry);
    const Core* const core = runningCore();
    if (core != nullptr && core->repeats != nullptr && thread.entry->isBody &&
        repeat(*core->repeats, Key(trace, words, count), reply, replySize)) {
        return;
    }
    sendFrom(trace, words, count, reply, replySize);
}

uint64_t ascend_jit_core()
{
    const Core* core = runningCore();
    return core != nullptr ? core->serial : 0;
}

void ascend_jit_uses_cube() {}
void ascend_jit_uses_vectors() {}

// The Runner for a program's `main`, whose status goes to `block`'s first pointer.
void ascend_jit_run_main(void (*function)(), char* block)
{
    struct Arguments {
        int* status;
        long count;
        char** words;
    } const arguments = *reinterpret_cast<Arguments*>(block);
    auto* const main = reinterpret_cast<int (*)(int, char**, char**)>(function);
    extern char** environ;
    *arguments.status = main(static_cast<int>(arguments.count), arguments.words, environ);
}
}

}  // namespace ascend_jit
