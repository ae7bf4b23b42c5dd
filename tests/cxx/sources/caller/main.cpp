// A caller of Blend, and of the host's collectives. Its argument chooses what it does.
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "aclnn_blend.h"
#include "hccl/hccl.h"

using Dims = std::vector<int64_t>;
static std::string scene;

static void* onDevice(size_t count, float first)
{
    std::vector<float> values(count);
    for (float& value : values) {
        value = first++;
    }
    void* memory = nullptr;
    aclrtMalloc(&memory, count * 4, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(memory, count * 4, values.data(), count * 4, ACL_MEMCPY_HOST_TO_DEVICE);
    return memory;
}

static void show(const void* memory, size_t count)
{
    std::vector<float> values(count);
    aclrtMemcpy(values.data(), count * 4, memory, count * 4, ACL_MEMCPY_DEVICE_TO_HOST);  // read
    std::string text;
    for (const float value : values) {
        text += std::to_string(static_cast<int>(value)) + " ";
    }
    std::puts(text.c_str());
}

static aclTensor* tensorOn(void* memory, const Dims& shape, aclFormat format = ACL_FORMAT_ND,
                           const Dims& strides = {}, const Dims& storage = {},
                           aclDataType type = ACL_FLOAT)
{
    return aclCreateTensor(shape.data(), shape.size(), type,
                           strides.empty() ? nullptr : strides.data(), strides.empty() ? 0 : 1,
                           format, storage.data(), storage.size(), memory);
}

static int blend()
{
    void* const source = onDevice(8, 0);
    void* const result = onDevice(6, 0);
    aclTensor* x = tensorOn(source, {2, 3});
    if (scene == "view") {
        x = tensorOn(source, {2, 3}, ACL_FORMAT_ND, {1, 2});
    } else if (scene == "nchw" || scene == "zz") {
        x = tensorOn(source, {1, 1, 2, 3}, scene == "zz" ? ACL_FORMAT_FRACTAL_Z : ACL_FORMAT_NCHW);
    } else if (scene == "nz") {
        x = tensorOn(source, {2, 3}, ACL_FORMAT_FRACTAL_NZ, {}, {1, 1, 2, 3});
    } else if (scene == "half") {
        x = tensorOn(source, {2, 3}, ACL_FORMAT_ND, {}, {}, ACL_FLOAT16);
    } else if (scene == "large") {
        x = tensorOn(source, {3, 3});
    } else if (scene == "destroyed") {
        aclDestroyTensor(x);  // destroy
    }
    const aclTensor* entries[] = {tensorOn(onDevice(6, 0), {6}), tensorOn(onDevice(6, 100), {6})};
    const int64_t numbers[] = {4, 5};
    const bool hasOptions = scene == "options";
    int32_t two = 2;
    char mode[] = "other";
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    aclTensorList* addends = aclCreateTensorList(entries, 2);
    aclScalar* factor = aclCreateScalar(&two, ACL_INT32);
    aclIntArray* pair = hasOptions ? aclCreateIntArray(numbers, 2) : nullptr;
    aclTensor* y = scene == "null" ? nullptr : tensorOn(result, {scene == "small" ? 5 : 6});
    const double offset = scene == "refused" || scene == "unchecked" ? -1 : 1000;
    const auto first = aclnnBlendGetWorkspaceSize;
    char* chosen = hasOptions ? mode : nullptr;
    const int status =
        first(x, addends, factor, pair, offset, pair, chosen, hasOptions, y, &size, &executor);  // first
    if (status != 0 && scene != "unchecked") {
        std::printf("%d %s\n", status, aclGetRecentErrMsg());
        return 3;
    }
    aclrtStream stream = nullptr;
    aclrtSetDevice(scene == "device");
    aclrtCreateStream(&stream);
    void* workspace = scene == "no-workspace" ? nullptr : onDevice(scene == "short" ? 8 : 16, 0);
    for (int turn = 0; turn < (scene == "twice" ? 2 : 1); ++turn) {
        aclnnBlend(workspace, size, executor, stream);  // second
    }
    if (scene != "early") {
        aclrtSynchronizeStream(stream);
    }
    show(result, 6);
    return 0;
}

static void runRank(int32_t rank, const HcclRootInfo* root)
{
    HcclComm comm = nullptr;
    aclrtStream stream = nullptr;
    aclrtSetDevice(rank);
    aclrtCreateStream(&stream);
    HcclCommInitRootInfo(3, root, rank, &comm);
    void* const own = onDevice(3, 10 * rank);
    void* const sum = onDevice(3, 0);
    void* const all = onDevice(9, 0);
    const size_t count = scene == "ranks-differ" && rank == 1 ? 2 : 3;
    if (scene == "ranks-lack" && rank == 2) {
        return;
    }
    HcclAllReduce(own, sum, count, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, comm, stream);  // reduce
    HcclAllGather(own, all, 3, HCCL_DATA_TYPE_FP32, comm, stream);
    HcclBarrier(comm, stream);
    aclrtSynchronizeStream(stream);
    if (rank == 1) {
        show(sum, 3);
        show(all, 9);
    }
    HcclReduceScatter(all, sum, 3, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_MAX, comm, stream);
    HcclAlltoAll(own, 1, HCCL_DATA_TYPE_FP32, all, 1, HCCL_DATA_TYPE_FP32, comm, stream);
    HcclBroadcast(own, 3, HCCL_DATA_TYPE_FP32, 2, comm, stream);
    aclrtSynchronizeStream(stream);
    if (rank == 1) {
        show(sum, 3);
        show(all, 3);
        show(own, 3);
    }
    if (scene == "ranks-crash" && rank == 2) {
        *static_cast<volatile int*>(nullptr) = 1;  // crash
    }
    HcclCommDestroy(comm);
}

// One thread serves both ranks. It must launch on both before it waits for either.
static void runBothRanks()
{
    int32_t devices[] = {0, 1};
    HcclComm comms[2];
    aclrtStream streams[2];
    void* values[2];
    HcclCommInitAll(2, devices, comms);
    for (const int32_t rank : devices) {
        aclrtSetDevice(rank);
        aclrtCreateStream(&streams[rank]);
        values[rank] = onDevice(2, rank);
        HcclAllReduce(values[rank], values[rank], 2, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM,
                      comms[rank], streams[rank]);
        if (scene == "alone-waits") {
            aclrtSynchronizeStream(streams[rank]);  // wait
        }
    }
    aclrtSynchronizeStream(streams[1]);
    show(values[1], 2);
}

int main(int, char** words)
{
    scene = words[1];
    aclInit(nullptr);
    if (scene.find("alone") == 0) {
        runBothRanks();
    } else if (scene.find("ranks") == 0) {
        HcclRootInfo root;
        HcclGetRootInfo(&root);
        std::thread threads[] = {std::thread(runRank, 0, &root), std::thread(runRank, 1, &root),
                                 std::thread(runRank, 2, &root)};
        for (std::thread& thread : threads) {
            thread.join();
        }
    } else {
        return blend();
    }
}
