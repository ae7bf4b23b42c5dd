// The threads that a program starts itself, such as one for each rank.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "runtime.h"

// CPython's stable ABI.
extern "C" {
void* PyGILState_GetThisThreadState();
int PyGILState_Ensure();
void PyGILState_Release(int);
void* PyEval_SaveThread();
void PyEval_RestoreThread(void*);
}

namespace ascend_jit {
namespace {

struct Known {
    const Thread* state;  // null if the place is free
    pthread_t id;
};

Known known[256];  // Ctrl-C reaches a kernel on any of these

// Python would otherwise forget the thread after each message, with its device and its coroutines.
class Adoption {
public:
    Adoption() = default;
    Adoption(const Adoption&) = delete;
    Adoption& operator=(const Adoption&) = delete;

    void begin()
    {
        constexpr size_t stackBytes = 1 << 18;  // for the handler, if the thread's own overflows
        stack_ = {malloc(stackBytes), 0, stackBytes};
        sigaltstack(&stack_, nullptr);
        lock_ = PyGILState_Ensure();
        for (Known& place : known) {  // the GIL guards these
            if (place.state == nullptr) {
                place.id = pthread_self();
                __atomic_store_n(&place.state, &thread, __ATOMIC_RELEASE);
                break;
            }
        }
        python_ = PyEval_SaveThread();
    }

    ~Adoption()
    {
        PyEval_RestoreThread(python_);
        for (Known& place : known) {
            place.state = place.state == &thread ? nullptr : place.state;
        }
        PyGILState_Release(lock_);
        stack_.ss_flags = SS_DISABLE;
        sigaltstack(&stack_, nullptr);
        free(stack_.ss_sp);
    }

private:
    stack_t stack_{};
    int lock_ = 0;
    void* python_ = nullptr;
};

}  // namespace

void adoptThread()
{
    static thread_local bool wasAdopted;  // a destructor may send a message after the adoption's
    if (!wasAdopted && PyGILState_GetThisThreadState() == nullptr) {
        wasAdopted = true;
        static thread_local Adoption adoption;
        adoption.begin();
    }
}

bool interruptKernelsThread()
{
    for (const Known& place : known) {
        const Thread* const state = __atomic_load_n(&place.state, __ATOMIC_ACQUIRE);
        const Entry* const entry = state != nullptr ? state->entry : nullptr;
        if (entry != nullptr && entry->core != nullptr) {
            return pthread_kill(place.id, SIGINT) == 0;
        }
    }
    return false;
}

}  // namespace ascend_jit
