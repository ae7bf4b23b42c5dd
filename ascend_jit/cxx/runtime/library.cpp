// The C library's functions that users' code reaches through us. The linker sends a call of X to
// __wrap_X, for each X in cxx/building/linking.py's list.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"
#include "securec.h"

using ascend_jit::call;
using ascend_jit::textOf;

extern "C" {

void ascend_jit_touch(const void* address, size_t size, bool isWrite);

// Accesses that the compiler does not report.

void* __wrap_memmove(void* target, const void* source, size_t size)
{
    ascend_jit_touch(source, size, false);
    ascend_jit_touch(target, size, true);
    return memmove(target, source, size);
}

void* __wrap_memset(void* target, int byte, size_t size)
{
    ascend_jit_touch(target, size, true);
    return memset(target, byte, size);
}

int __wrap_memcmp(const void* left, const void* right, size_t size)
{
    ascend_jit_touch(left, size, false);
    ascend_jit_touch(right, size, false);
    return memcmp(left, right, size);
}

void* __wrap_memcpy(void*, const void*, size_t) __attribute__((alias("__wrap_memmove")));
void* __tsan_memcpy(void*, const void*, size_t) __attribute__((alias("__wrap_memmove")));
void* __tsan_memmove(void*, const void*, size_t) __attribute__((alias("__wrap_memmove")));
void* __tsan_memset(void*, int, size_t) __attribute__((alias("__wrap_memset")));

// Given device memory, or memory that a copy has locked, the system would fail these quietly.

ssize_t __wrap_write(int file, const void* source, size_t size)
{
    ascend_jit_touch(source, size, false);
    return write(file, source, size);
}

size_t __wrap_fwrite(const void* source, size_t size, size_t count, FILE* file)
{
    ascend_jit_touch(source, size * count, false);
    return fwrite(source, size, count, file);
}

ssize_t __wrap_read(int file, void* target, size_t size)
{
    ascend_jit_touch(target, size, true);
    return read(file, target, size);
}

size_t __wrap_fread(void* target, size_t size, size_t count, FILE* file)
{
    ascend_jit_touch(target, size * count, true);
    return fread(target, size, count, file);
}

// The same for ostream::write, istream::read and streambuf::sgetn, by their names in libstdc++.

void* _ZNSo5writeEPKcl(void*, const char*, long);
void* _ZNSi4readEPcl(void*, char*, long);
long _ZNSt15basic_streambufIcSt11char_traitsIcEE5sgetnEPcl(void*, char*, long);

void* __wrap__ZNSo5writeEPKcl(void* stream, const char* source, long size)
{
    ascend_jit_touch(source, size, false);
    return _ZNSo5writeEPKcl(stream, source, size);
}

void* __wrap__ZNSi4readEPcl(void* stream, char* target, long size)
{
    ascend_jit_touch(target, size, true);
    return _ZNSi4readEPcl(stream, target, size);
}

long __wrap__ZNSt15basic_streambufIcSt11char_traitsIcEE5sgetnEPcl(void* buffer, char* target,
                                                                  long size)
{
    ascend_jit_touch(target, size, true);
    return _ZNSt15basic_streambufIcSt11char_traitsIcEE5sgetnEPcl(buffer, target, size);
}

// Ways to stop.

void __wrap_exit(int status)
{
    call("leaving", status);
    exit(status);
}

void __wrap___assert_fail(const char* condition, const char* /*file*/, unsigned /*line*/,
                          const char* /*function*/)
{
    call("failed_assert", textOf(condition));
}

// The two calls of securec.h, which comes with CANN.

errno_t memcpy_s(void* target, size_t room, const void* source, size_t size)
{
    if (target == nullptr || source == nullptr || room == 0 || size > room) {
        return target == nullptr || source == nullptr ? EINVAL : ERANGE;
    }
    __wrap_memmove(target, source, size);
    return EOK;
}

errno_t memset_s(void* target, size_t room, int byte, size_t size)
{
    if (target == nullptr || room == 0 || size > room) {
        return target == nullptr ? EINVAL : ERANGE;
    }
    __wrap_memset(target, byte, size);
    return EOK;
}
}
