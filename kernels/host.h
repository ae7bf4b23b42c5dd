// What the C++ programs here share on the host: device arrays, test data and the verdict.
#pragma once

#include <cstdio>
#include <random>
#include <vector>

#include "acl/acl.h"

// Opens the device and a stream, for as long as it lives.
class Device {
public:
    Device()
    {
        aclInit(nullptr);
        aclrtSetDevice(0);
        aclrtCreateStream(&stream);
    }

    ~Device()
    {
        for (void* memory : allocations_) {
            aclrtFree(memory);
        }
        aclrtDestroyStream(stream);
        aclrtResetDevice(0);
        aclFinalize();
    }

    uint8_t* allocate(size_t bytes)
    {
        void* memory = nullptr;
        aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
        allocations_.push_back(memory);
        return static_cast<uint8_t*>(memory);
    }

    template <typename T>
    uint8_t* upload(const std::vector<T>& values)
    {
        const size_t bytes = values.size() * sizeof(T);
        uint8_t* memory = allocate(bytes);
        aclrtMemcpy(memory, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE);
        return memory;
    }

    std::vector<float> download(const uint8_t* memory, size_t count) const
    {
        std::vector<float> values(count);
        const size_t bytes = count * sizeof(float);
        aclrtSynchronizeStream(stream);
        aclrtMemcpy(values.data(), bytes, memory, bytes, ACL_MEMCPY_DEVICE_TO_HOST);
        return values;
    }

    aclrtStream stream = nullptr;

private:
    std::vector<void*> allocations_;
};

// Whole numbers from -4 to 4, whose sums of products are exact in any order.
template <typename T>
std::vector<T> draw(size_t count)
{
    static std::minstd_rand random;
    std::vector<T> values(count);
    for (T& value : values) {
        value = static_cast<int>(random() % 9) - 4;
    }
    return values;
}

// Compares every 101st element of C with `finish` of A x B + bias, and gives the exit status.
// The matrices may be batches, which share the bias.
template <typename Finish>
int judge(const std::vector<half>& a, const std::vector<half>& b, const std::vector<float>& bias,
          const std::vector<float>& c, size_t m, size_t k, Finish finish)
{
    const size_t n = bias.size();
    for (size_t index = 0; index < c.size(); index += 101) {
        const half* row = &a[index / n * k];
        const half* column = &b[index / (m * n) * k * n + index % n];
        float sum = bias[index % n];
        for (size_t step = 0; step < k; ++step) {
            sum += static_cast<float>(row[step]) * static_cast<float>(column[step * n]);
        }
        if (c[index] != finish(sum)) {
            std::printf("FAIL: element %zu is %g, and should be %g.\n", index, c[index],
                        finish(sum));
            return 1;
        }
    }
    std::printf("PASS: C matches the host's own sums.\n");
    return 0;
}
