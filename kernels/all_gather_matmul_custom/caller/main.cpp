// Calls AllGatherMatmulCustom on 8 ranks, with a thread for each. docs/callers.md builds it.
#include <atomic>
#include <thread>

#include "../../caller.h"
#include "aclnn_all_gather_matmul_custom.h"
#include "hccl/hccl.h"

constexpr int32_t RANKS = 8;
constexpr int64_t M = 64, N = 128, K = 256;  // of each rank's own operands

static std::vector<aclFloat16> x1Of(int64_t rank) { return draw(M * K, rank); }

static bool runsRightly(int32_t rank, HcclComm comm)
{
    const std::vector<aclFloat16> weights = draw(K * N, RANKS + rank);
    Matrix<aclFloat16> x1(M, K, ACL_FLOAT16);
    Matrix<aclFloat16> x2(K, N, ACL_FLOAT16);
    Matrix<aclFloat16> y(RANKS * M, N, ACL_FLOAT16);
    Matrix<aclFloat16> gathered(RANKS * M, K, ACL_FLOAT16);
    x1.upload(x1Of(rank));
    x2.upload(weights);

    char group[COMM_NAME_MAX_LENGTH];
    REQUIRE(HcclGetCommName(comm, group));
    uint64_t workspaceSize = 0;
    aclOpExecutor* executor = nullptr;
    // The attributes come between the inputs and the outputs, and none may be left out.
    REQUIRE(aclnnAllGatherMatmulCustomGetWorkspaceSize(x1.tensor, x2.tensor, nullptr, group, false,
                                                       false, 0, 0, RANKS, true, y.tensor,
                                                       gathered.tensor, &workspaceSize, &executor));
    launch(aclnnAllGatherMatmulCustom, workspaceSize, executor);

    const std::vector<aclFloat16> result = y.download();
    for (int64_t sender = 0; sender < RANKS; ++sender) {
        const std::vector<aclFloat16> rows = x1Of(sender);
        for (int64_t index = 0; index < M * N; index += 101) {
            const float sum = sumAt(&rows[index / N * K], &weights[index % N], K, N);
            if (aclFloat16ToFloat(result[sender * M * N + index]) != sum) {
                return false;
            }
        }
    }
    return true;
}

int main()
{
    REQUIRE(aclInit(nullptr));
    int32_t devices[RANKS] = {0, 1, 2, 3, 4, 5, 6, 7};
    HcclComm comms[RANKS];
    REQUIRE(HcclCommInitAll(RANKS, devices, comms));

    std::atomic<int32_t> rightRanks(0);
    std::vector<std::thread> threads;
    for (const int32_t rank : devices) {
        threads.emplace_back([&, rank] {
            REQUIRE(aclrtSetDevice(rank));
            rightRanks += runsRightly(rank, comms[rank]) ? 1 : 0;
            REQUIRE(HcclCommDestroy(comms[rank]));
            REQUIRE(aclrtResetDevice(rank));
        });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
    REQUIRE(aclFinalize());
    std::printf("%s: y is right on %d of %d ranks.\n", rightRanks == RANKS ? "PASS" : "FAIL",
                rightRanks.load(), RANKS);
    return rightRanks == RANKS ? 0 : 1;
}
