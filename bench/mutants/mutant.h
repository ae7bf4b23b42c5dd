// What a C++ program needs to hold all of its mutants, and to be one of them at a time.
#pragma once

#include <cstdlib>
#include <type_traits>

// The study shares a byte for each mutant. It sets bit 0 for the chosen one, and learns from bit 1
// which of them the program reaches. The attribute hides this use of the host's memory.
__attribute__((no_sanitize("thread"))) inline bool isMutant(int number)
{
    static char* const table =
        reinterpret_cast<char*>(std::strtoull(std::getenv("MUTANT_TABLE"), nullptr, 10));
    return (table[number] |= 2) & 1;
}

// Takes tensors from where they were queued to where they were dequeued, with no flag.
template <typename Given>
class Bypass {
    using Tensor = std::decay_t<Given>;

public:
    Bypass(const void* queue, long core) : queue_(queue), core_(core) {}

    bool put(const Tensor& tensor) const
    {
        if (count_ == capacity) {
            std::_Exit(unusable);
        }
        waiting_[count_++] = {queue_, core_, tensor};
        return true;
    }

    Tensor take() const
    {
        for (int index = 0; index < count_; ++index) {
            if (waiting_[index].queue == queue_ && waiting_[index].core == core_) {
                const Tensor tensor = waiting_[index].tensor;
                for (--count_; index < count_; ++index) {
                    waiting_[index] = waiting_[index + 1];
                }
                return tensor;
            }
        }
        std::_Exit(unusable);  // it was queued under another name or type
    }

private:
    struct Waiting {
        const void* queue;
        long core;
        Tensor tensor;
    };

    static constexpr int capacity = 256, unusable = 99;
    static inline Waiting waiting_[capacity];
    static inline int count_ = 0;
    const void* queue_;
    long core_;
};
