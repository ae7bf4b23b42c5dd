// What the callers of the operators here share: matrices on the device, and the host's own sums.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

// Ends the program if a call of ACL, aclnn or HCCL fails.
inline void require(int status, const char* call)
{
    if (status != 0) {
        std::printf("FAIL: %s returned %d.\n", call, status);
        std::exit(1);
    }
}

#define REQUIRE(call) require((call), #call)

// Whole numbers from -2 to 2, whose sums of products are exact in any order.
inline std::vector<aclFloat16> draw(size_t count, unsigned seed)
{
    std::minstd_rand random(seed + 1);
    std::vector<aclFloat16> values(count);
    for (aclFloat16& value : values) {
        value = aclFloatToFloat16(static_cast<float>(random() % 5) - 2);
    }
    return values;
}

// One element of a product whose B has n columns.
inline float sumAt(const aclFloat16* rowOfA, const aclFloat16* columnOfB, int64_t k, int64_t n)
{
    float sum = 0;
    for (int64_t step = 0; step < k; ++step) {
        sum += aclFloat16ToFloat(rowOfA[step]) * aclFloat16ToFloat(columnOfB[step * n]);
    }
    return sum;
}

// A matrix on the current device, and the aclTensor that describes it.
template <typename T>
class Matrix {
public:
    Matrix(int64_t rows, int64_t columns, aclDataType type) : count_(rows * columns)
    {
        const int64_t shape[] = {rows, columns};
        REQUIRE(aclrtMalloc(&memory_, bytes(), ACL_MEM_MALLOC_HUGE_FIRST));
        tensor = aclCreateTensor(shape, 2, type, nullptr, 0, ACL_FORMAT_ND, shape, 2, memory_);
    }

    Matrix(const Matrix&) = delete;
    Matrix& operator=(const Matrix&) = delete;

    ~Matrix()
    {
        aclDestroyTensor(tensor);
        aclrtFree(memory_);
    }

    void upload(const std::vector<T>& values)
    {
        REQUIRE(aclrtMemcpy(memory_, bytes(), values.data(), bytes(), ACL_MEMCPY_HOST_TO_DEVICE));
    }

    std::vector<T> download() const
    {
        std::vector<T> values(count_);
        REQUIRE(aclrtMemcpy(values.data(), bytes(), memory_, bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
        return values;
    }

    aclTensor* tensor = nullptr;

private:
    size_t bytes() const { return count_ * sizeof(T); }

    size_t count_;
    void* memory_ = nullptr;
};

// The second stage of a call: give it a workspace, launch it, and wait for it.
template <typename SecondStage>
void launch(SecondStage stage, uint64_t workspaceSize, aclOpExecutor* executor)
{
    aclrtStream stream = nullptr;
    void* workspace = nullptr;
    REQUIRE(aclrtCreateStream(&stream));
    REQUIRE(aclrtMalloc(&workspace, workspaceSize, ACL_MEM_MALLOC_HUGE_FIRST));
    REQUIRE(stage(workspace, workspaceSize, executor, stream));
    REQUIRE(aclrtSynchronizeStream(stream));
    REQUIRE(aclrtFree(workspace));
    REQUIRE(aclrtDestroyStream(stream));
}
