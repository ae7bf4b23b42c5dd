// ACL's calls that are not emulated. A use of one is a compile error that says what to do instead,
// under any compiler.
#pragma once

#define ASCEND_JIT_PRAGMA(text) _Pragma(#text)
#define ASCEND_JIT_ERROR(text) ASCEND_JIT_PRAGMA(GCC error #text)
// clang-format off
#define ASCEND_JIT_REFUSE(name, instead) ASCEND_JIT_ERROR(name is not emulated. instead) name

#define ASCEND_JIT_BY_MODEL Call the operator through its aclnn pair: see docs/callers.md.
#define aclopExecuteV2 ASCEND_JIT_REFUSE(aclopExecuteV2, ASCEND_JIT_BY_MODEL)
#define aclopCompileAndExecuteV2 ASCEND_JIT_REFUSE(aclopCompileAndExecuteV2, ASCEND_JIT_BY_MODEL)
#define aclopSetModelDir ASCEND_JIT_REFUSE(aclopSetModelDir, ASCEND_JIT_BY_MODEL)
#define aclopCreateAttr ASCEND_JIT_REFUSE(aclopCreateAttr, ASCEND_JIT_BY_MODEL)
#define aclmdlLoadFromFile ASCEND_JIT_REFUSE(aclmdlLoadFromFile, ASCEND_JIT_BY_MODEL)
#define aclmdlExecute ASCEND_JIT_REFUSE(aclmdlExecute, ASCEND_JIT_BY_MODEL)
#define aclmdlRICaptureBegin ASCEND_JIT_REFUSE(aclmdlRICaptureBegin, Launch on the stream itself.)

#define ASCEND_JIT_ANEW Make the tensors and call GetWorkspaceSize again for each launch.
#define aclSetAclOpExecutorRepeatable ASCEND_JIT_REFUSE(aclSetAclOpExecutorRepeatable, ASCEND_JIT_ANEW)
#define aclDestroyAclOpExecutor ASCEND_JIT_REFUSE(aclDestroyAclOpExecutor, ASCEND_JIT_ANEW)
#define aclSetTensorAddr ASCEND_JIT_REFUSE(aclSetTensorAddr, ASCEND_JIT_ANEW)
#define aclSetInputTensorAddr ASCEND_JIT_REFUSE(aclSetInputTensorAddr, ASCEND_JIT_ANEW)
#define aclSetOutputTensorAddr ASCEND_JIT_REFUSE(aclSetOutputTensorAddr, ASCEND_JIT_ANEW)
#define aclInitTensor ASCEND_JIT_REFUSE(aclInitTensor, ASCEND_JIT_ANEW)

#define ASCEND_JIT_KEEP Keep what you gave to aclCreateTensor.
#define aclGetViewShape ASCEND_JIT_REFUSE(aclGetViewShape, ASCEND_JIT_KEEP)
#define aclGetViewStrides ASCEND_JIT_REFUSE(aclGetViewStrides, ASCEND_JIT_KEEP)
#define aclGetStorageShape ASCEND_JIT_REFUSE(aclGetStorageShape, ASCEND_JIT_KEEP)
#define aclGetRawTensorAddr ASCEND_JIT_REFUSE(aclGetRawTensorAddr, ASCEND_JIT_KEEP)
// clang-format on
