// Turning a crash or Ctrl-C inside C++ into an error that names its line.
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "runtime.h"

namespace ascend_jit {
namespace {

constexpr int watched[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGINT};
struct sigaction earlier[NSIG];
stack_t earlierStack;
char spareStack[1 << 20];  // the handler's own, since the usual one may be what overflowed
pthread_t watcher;
bool takesInterrupt;
thread_local volatile sig_atomic_t isTracing __attribute__((tls_model("initial-exec")));
bool isEnding;  // after a crash in one of the program's own threads

void passOn(int number, siginfo_t* info, void* context)
{
    const struct sigaction& action = earlier[number];
    if (action.sa_handler == SIG_DFL) {
        signal(number, SIG_DFL);
        raise(number);
    } else if ((action.sa_flags & SA_SIGINFO) != 0) {
        action.sa_sigaction(number, info, context);
    } else if (action.sa_handler != SIG_IGN) {
        action.sa_handler(number);
    }
}

void handle(int number, siginfo_t* info, void* context)
{
    static Trace trace;
    static int first;
    static uintptr_t address;
    if (number == SIGINT && (thread.entry == nullptr || thread.entry->core == nullptr)) {
        if (interruptKernelsThread()) {  // which holds the GIL, so no other could report
            return;
        }
        if (pthread_equal(pthread_self(), watcher) == 0) {
            pthread_kill(watcher, SIGINT);
            return;
        }
    }
    if (thread.isInPython || (number == SIGINT && (thread.entry == nullptr || isTracing != 0))) {
        passOn(number, info, context);
        return;
    }
    if (isTracing == 0) {  // or else a wild jump has left the unwinder nothing to read
        // Threads often make the same mistake at once. The first ends the process.
        while (thread.entry == nullptr && __atomic_test_and_set(&isEnding, __ATOMIC_SEQ_CST)) {
            pause();
        }
        isTracing = 1;
        first = number;
        address = reinterpret_cast<uintptr_t>(info->si_addr);
        trace.count = 0;
        trace.count = backtrace(trace.frames, Trace::capacity);
        if (trace.count > 2) {  // after this handler and its caller, the very instruction
            trace.frames[2] = static_cast<char*>(trace.frames[2]) + 1;
        }
    }
    isTracing = 0;
    leaveAfterSignal(first, address, trace);
}

void take(int number, struct sigaction* replaced)
{
    struct sigaction action = {};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    sigaction(number, number != SIGINT || takesInterrupt ? &action : nullptr, replaced);
}

}  // namespace

extern "C" {

void ascend_jit_watch_signals(bool withInterrupt)
{
    watcher = pthread_self();
    takesInterrupt = withInterrupt;
    thread.isInPython = true;
    const stack_t stack = {spareStack, 0, sizeof spareStack};
    sigaltstack(&stack, &earlierStack);
    for (const int number : watched) {
        take(number, &earlier[number]);
    }
}

void ascend_jit_retake_interrupt() { take(SIGINT, nullptr); }

void ascend_jit_unwatch_signals()
{
    takesInterrupt = false;
    for (const int number : watched) {
        sigaction(number, &earlier[number], nullptr);
    }
    sigaltstack(&earlierStack, nullptr);
}
}

}  // namespace ascend_jit
