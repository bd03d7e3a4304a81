/* A runtime that reaches the driver as the real one does: by dlopen, dlsym and cuGetProcAddress. The real
 * one needs the driver's private tables to get any further than cuInit. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

static void *find(const char *name) {
    static __typeof__(cuGetProcAddress) *ask;
    void *function;
    if (!ask) {
        ask = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
        ask("cuGetProcAddress", (void **)&ask, 12000, 0, NULL);
        ((__typeof__(cuInit) *)find("cuInit"))(0);
    }
    ask(name, &function, 12000, 0, NULL);
    return function;
}

#define DRIVER(name, ...) ({ static __typeof__(name) *found; (cudaError_t)(found ?: (found = find(#name)))(__VA_ARGS__); })

cudaError_t cudaMalloc(void **address, size_t bytes) { return DRIVER(cuMemAlloc, (CUdeviceptr *)address, bytes); }
cudaError_t cudaFree(void *address) { return DRIVER(cuMemFree, (CUdeviceptr)address); }
cudaError_t cudaMemset(void *to, int value, size_t bytes) { return DRIVER(cuMemsetD8, (CUdeviceptr)to, value, bytes); }
cudaError_t cudaDeviceSynchronize(void) { return DRIVER(cuCtxSynchronize); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return DRIVER(cuStreamSynchronize, stream); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return DRIVER(cuStreamQuery, stream); }
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) { return DRIVER(cuStreamEndCapture, stream, graph); }
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) { return DRIVER(cuGraphLaunch, graph, stream); }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return DRIVER(cuStreamBeginCapture, stream, (CUstreamCaptureMode)mode);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return DRIVER(cuMemcpy, (CUdeviceptr)to, (CUdeviceptr)from, bytes);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return DRIVER(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
    return DRIVER(cuLaunchKernel, (CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments, NULL);
}
