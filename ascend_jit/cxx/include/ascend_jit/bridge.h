// How C++ calls the emulator, which is written in Python.
//
// A call is a message: a short program for a stack machine that pushes numbers and names, and
// calls a name with the values above it. cxx/running/names.py says what each name means.
//
// Host code may include this file, so it keeps to C++14. Template parameters have reserved names,
// here and in the other headers, because users define macros such as T and N.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// Kernels' memory accesses are checked one by one. Building a message needs none of that.
#if __has_attribute(disable_sanitizer_instrumentation)
#define ASCEND_JIT_UNCHECKED __attribute__((disable_sanitizer_instrumentation))
#else
#define ASCEND_JIT_UNCHECKED __attribute__((no_sanitize("thread")))
#endif

namespace ascend_jit {

enum class WordKind : uint32_t { Signed, Unsigned, Real, Name, Bytes, Offset, Call };

struct Word {
    WordKind kind;
    uint32_t size;  // of Bytes; the bits of an Offset's elements; the number of a Call's arguments
    uint64_t bits;
};

extern "C" {
// It returns only if the call succeeds. After an error it jumps back to Python and runs no
// destructor, so no type on the kernel's side may own anything.
void ascend_jit_send(const Word* words, size_t count, void* reply, size_t replySize);
// A number that no other run of a kernel's body has, or 0 on the host.
uint64_t ascend_jit_core();
// These do nothing. A kernel that states no type gets it from those that it can reach.
void ascend_jit_uses_cube();
void ascend_jit_uses_vectors();
}

class Message {
public:
    ASCEND_JIT_UNCHECKED Message() {}  // NOLINT: zeroing the words would cost more than the call

    // These are in the runtime, since kernels are compiled without optimising.
    void push(WordKind kind, uint64_t bits, uint32_t size = 0);
    void pushName(const char* name);

    ASCEND_JIT_UNCHECKED void send(void* reply, size_t replySize) const
    {
        ascend_jit_send(words_, count_, reply, replySize);
    }

private:
    static constexpr size_t capacity = 512;  // a Matmul with a constant tiling takes about 360
    Word words_[capacity];
    size_t count_ = 0;
};

// What a message can hold. Each type has a `put`, which leaves one value on the stack.

struct Name {
    const char* text;
};

struct Bytes {
    const void* start;
    size_t size;
};

// How many elements into its memory a tensor starts.
struct Offset {
    uint64_t elements;
    uint32_t bits;
};

// A Python object that is kept for as long as its core runs.
struct Kept {
    uint64_t key;
};

ASCEND_JIT_UNCHECKED inline void put(Message& message, Name name) { message.pushName(name.text); }
ASCEND_JIT_UNCHECKED inline void put(Message& message, bool flag)
{
    message.pushName(flag ? "True" : "False");
}
inline void put(Message& message, std::nullptr_t /*none*/) { message.pushName("None"); }

ASCEND_JIT_UNCHECKED inline void put(Message& message, Offset offset)
{
    message.push(WordKind::Offset, offset.elements, offset.bits);
}

inline void put(Message& message, Bytes bytes)
{
    message.push(WordKind::Bytes, reinterpret_cast<uintptr_t>(bytes.start),
                 static_cast<uint32_t>(bytes.size));
}

inline void put(Message& message, double number)
{
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &number, sizeof bits);
    message.push(WordKind::Real, bits);
}

template <typename _Tp, std::enable_if_t<std::is_integral<_Tp>::value, int> = 0>
ASCEND_JIT_UNCHECKED void put(Message& message, _Tp number)
{
    message.push(std::is_signed<_Tp>::value ? WordKind::Signed : WordKind::Unsigned,
                 static_cast<uint64_t>(number));
}

template <typename... _Args>
void putCall(Message& message, const char* name, const _Args&... arguments);

inline void put(Message& message, Kept kept) { putCall(message, "kept", kept.key); }

template <typename _Tp>
void put(Message& message, _Tp* address)
{
    putCall(message, "gm_address", reinterpret_cast<uintptr_t>(address));
}

template <typename... _Args>
void putCall(Message& message, const char* name, const _Args&... arguments)
{
    message.pushName(name);
    const bool inOrder[] = {true, (put(message, arguments), true)...};
    static_cast<void>(inOrder);
    message.push(WordKind::Call, 0, sizeof...(arguments));
}

// A value that Python computes on the way. `write` adds it to the message.
template <typename _Write>
struct Computed {
    _Write write;
};

template <typename _Write>
void put(Message& message, const Computed<_Write>& value)
{
    value.write(message);
}

template <typename _Write>
Computed<_Write> computed(_Write write)
{
    return {write};
}

// It refers to its arguments, so it must be used within the expression that makes it.
template <typename... _Args>
auto resultOf(const char* name, const _Args&... arguments)
{
    return computed(
        [name, &arguments...](Message& message) { putCall(message, name, arguments...); });
}

inline Bytes textOf(const char* text)
{
    size_t size = 0;
    while (text[size] != '\0') {
        ++size;
    }
    return {text, size};
}

// How a result comes back: the Python function that turns it into the bytes of a `Raw`.

template <typename _Result, typename = void>
struct Reply {
    using Raw = _Result;
    static const char* encoder() { return "bytes"; }
    static _Result decode(const Raw& raw) { return raw; }
};

template <typename _Result>
struct Reply<_Result,
             std::enable_if_t<std::is_integral<_Result>::value || std::is_enum<_Result>::value>> {
    using Raw = uint64_t;
    static const char* encoder() { return "integer_bytes"; }
    static _Result decode(Raw raw) { return static_cast<_Result>(raw); }
};

template <typename _Result>
struct Reply<_Result, std::enable_if_t<std::is_floating_point<_Result>::value>> {
    using Raw = double;
    static const char* encoder() { return "real_bytes"; }
    static _Result decode(Raw raw) { return static_cast<_Result>(raw); }
};

template <typename _Tp>
struct Reply<_Tp*> {
    using Raw = uintptr_t;
    static const char* encoder() { return "address_bytes"; }
    static _Tp* decode(Raw raw) { return reinterpret_cast<_Tp*>(raw); }
};

template <>
struct Reply<Kept> {
    using Raw = uint64_t;
    static const char* encoder() { return "keep"; }
    static Kept decode(Raw raw) { return {raw}; }
};

template <typename _Result = void, typename... _Args>
std::enable_if_t<std::is_void<_Result>::value> call(const char* name, const _Args&... arguments)
{
    Message message;
    putCall(message, name, arguments...);
    message.send(nullptr, 0);
}

template <typename _Result, typename... _Args>
std::enable_if_t<!std::is_void<_Result>::value, _Result> call(const char* name,
                                                              const _Args&... arguments)
{
    using Answer = Reply<std::remove_cv_t<_Result>>;
    Message message;
    message.pushName(Answer::encoder());
    putCall(message, name, arguments...);
    message.push(WordKind::Call, 0, 1);
    typename Answer::Raw raw{};
    message.send(&raw, sizeof raw);
    return Answer::decode(raw);
}

// The Python object behind a C++ one. Each core makes its own, at its first use.
class Handle {
public:
    template <typename _Make>
    Kept get(_Make make) const
    {
        const uint64_t core = ascend_jit_core();
        if (kept_.key == 0 || owner_ != core) {
            kept_ = make();
            owner_ = core;
        }
        return kept_;
    }

private:
    mutable Kept kept_{0};
    mutable uint64_t owner_ = 0;
};

// The type itself, or a TensorTrait's elements.
template <typename _Tp>
struct Primitive {
    using type = _Tp;
};

// Keeps a parameter out of the deduction of a template's arguments.
template <typename _Tp>
using Same = typename Primitive<_Tp>::type;

}  // namespace ascend_jit
