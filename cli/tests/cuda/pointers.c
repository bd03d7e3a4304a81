/* Uses the mock driver by name, and through pointers of several versions and flags. */
#include <assert.h>
#include <cuda.h>
#include <stdlib.h>

static void *find(const char *name, int version, cuuint64_t flags) {
    void *function;
    assert(cuGetProcAddress(name, &function, version, flags, NULL) == CUDA_SUCCESS);
    return function;
}

int main(void) {
    CUdeviceptr address;
    unsigned narrow[2] = {0, 7};
    assert(cuInit(0) == CUDA_SUCCESS);

    assert(((int (*)(unsigned *, unsigned))find("cuMemAlloc", 2000, 0))(narrow, 5) == 1001);
    assert(narrow[0] == 5 && narrow[1] == 7);
    assert(((int (*)(long, long, long, long, long, long, long, long))find("cuMemAlloc", 13950, 0))(1, 2, 4, 8, 16, 32, 64, 128) == 255);
    assert(((__typeof__(cuMemAlloc) *)find("cuMemAlloc", 3020, 0))(&address, 100) == CUDA_SUCCESS);
    assert(((__typeof__(cuMemAlloc) *)find("cuMemAlloc", 13800, 0))(&address, 20) == CUDA_SUCCESS);
    assert(cuMemAlloc(&address, 3) == CUDA_SUCCESS);
    assert(find("cuMemAlloc", 12000, 0) == find("cuMemAlloc", 12080, 0));

    __typeof__(cuStreamSynchronize) *legacy = find("cuStreamSynchronize", 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
    __typeof__(cuStreamSynchronize) *own = find("cuStreamSynchronize", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    for (int i = 0; i < 4; i++) assert((i % 2 ? own : legacy)(NULL) == (i % 2 ? 1002 : 0));

    CUipcMemHandle handle = {.reserved[63] = 40};
    assert(((__typeof__(cuIpcOpenMemHandle) *)find("cuIpcOpenMemHandle", 12000, 0))(&address, handle, 2) == 42);
    assert(((int (*)(void *, float, float))find("cuTexRefSetMipmapLevelClamp", 12000, 0))(NULL, 3, 4) == 34);
    assert(((int (*)(void))find("cuNotInventedYet", 13950, 0))() == CUDA_ERROR_NOT_SUPPORTED);

    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = address,
                          .dstMemoryType = CU_MEMORYTYPE_HOST, .WidthInBytes = 16, .Height = 5};
    assert(cuMemcpy2D(&copy) == CUDA_SUCCESS);
    assert(cuMemcpyDtoA(NULL, 0, address, 48) == CUDA_SUCCESS);

    int (*first_form)(const char *, void **, int, cuuint64_t) = find("cuGetProcAddress", 11030, 0);
    __typeof__(cuLaunchKernel) *launch;
    CUstream stream = (CUstream)5;
    assert(first_form("cuLaunchKernel", (void **)&launch, 4000, 0) == CUDA_SUCCESS);
    assert(cuStreamBeginCaptureToCig(stream, NULL) == CUDA_SUCCESS);
    assert(launch((CUfunction) "captured", 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL) == CUDA_SUCCESS);
    assert(cuStreamEndCaptureToCig(stream) == CUDA_SUCCESS);
    assert(launch((CUfunction) "_Z4cubev", 2, 3, 4, 5, 6, 7, 0, stream, NULL, NULL) == CUDA_SUCCESS);
    assert(cuEventRecord((CUevent)9, stream) == CUDA_SUCCESS && cuEventSynchronize((CUevent)9) == CUDA_SUCCESS);
    assert(cuCtxDestroy((CUcontext)1) == CUDA_SUCCESS);
}
