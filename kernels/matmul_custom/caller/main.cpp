// Calls MatmulCustom through its aclnn functions. docs/callers.md shows how to build it.
#include "../../caller.h"
#include "aclnn_matmul_custom.h"

static bool multipliesRightly(int64_t m, int64_t n, int64_t k)
{
    const std::vector<aclFloat16> valuesOfA = draw(m * k, 0);
    const std::vector<aclFloat16> valuesOfB = draw(k * n, 1);
    Matrix<aclFloat16> a(m, k, ACL_FLOAT16);
    Matrix<aclFloat16> b(k, n, ACL_FLOAT16);
    Matrix<float> c(m, n, ACL_FLOAT);
    a.upload(valuesOfA);
    b.upload(valuesOfB);

    uint64_t workspaceSize = 0;
    aclOpExecutor* executor = nullptr;
    const aclTensor* noBias = nullptr;
    REQUIRE(aclnnMatmulCustomGetWorkspaceSize(a.tensor, b.tensor, noBias, c.tensor, &workspaceSize,
                                              &executor));
    launch(aclnnMatmulCustom, workspaceSize, executor);

    const std::vector<float> result = c.download();
    for (int64_t index = 0; index < m * n; index += 101) {
        if (result[index] != sumAt(&valuesOfA[index / n * k], &valuesOfB[index % n], k, n)) {
            return false;
        }
    }
    return true;
}

int main()
{
    REQUIRE(aclInit(nullptr));
    REQUIRE(aclrtSetDevice(0));
    const bool isRight = multipliesRightly(1000, 700, 500);
    std::puts(isRight ? "PASS: C matches the host's own sums." : "FAIL: C is wrong.");
    REQUIRE(aclrtResetDevice(0));
    REQUIRE(aclFinalize());
    return isRight ? 0 : 1;
}
