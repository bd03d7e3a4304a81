/* A driver for one imaginary device, on one thread.
 *
 * A function's handle is its symbol, and a stream's is its id. A kernel runs for as many microseconds as
 * it asks for bytes of shared memory, and a copy or a set for a nanosecond a byte. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

#define DEVICE_MEMORY (1ull << 60)
#define STREAMS 64

void (*mock_on_call)(uint32_t);
void (*mock_on_work)(const struct mock_work *);

static uint64_t stream_end[STREAMS], next_address = DEVICE_MEMORY;
static uint32_t correlation;
static CUstream capturing;
static struct mock_work graph[8];
static int graph_size;

static void begin_call(void) {
    correlation++;
    if (mock_on_call) mock_on_call(correlation);
}

static void run(struct mock_work work, CUstream stream, uint64_t now) {
    uint64_t duration = work.end, *free_from = &stream_end[(size_t)stream];
    work.stream = (size_t)stream;
    work.correlation = correlation;
    work.start = now > *free_from ? now : *free_from;
    *free_from = work.end = work.start + duration;
    mock_on_work(&work);
}

static CUresult submit(enum mock_kind kind, const char *name, size_t bytes, uint64_t duration, CUstream stream) {
    begin_call();
    if (capturing && stream == capturing) graph[graph_size++] = (struct mock_work){kind, name, .bytes = bytes, .end = duration};
    else if (mock_on_work) run((struct mock_work){kind, name, .bytes = bytes, .end = duration}, stream, mock_now());
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    while (mock_now() <= stream_end[(size_t)stream]) nanosleep(&(struct timespec){0, 100000}, NULL);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    for (size_t stream = 0; stream < STREAMS; stream++) cuStreamSynchronize((CUstream)stream);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) { return *version = 13990, CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext *context) { return *context = (CUcontext)1, CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int number) { return *device = number, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return cuCtxGetCurrent(context); }
CUresult cuCtxSetCurrent(CUcontext context) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule *module, const void *image) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) { return *function = (CUfunction)name, CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent event, CUstream stream) { return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent event) { return cuCtxSynchronize(); }
CUresult cuCtxDestroy(CUcontext context) { return CUDA_SUCCESS; }
CUresult cuStreamQuery(CUstream stream) { return stream ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; }
CUresult cuMemFree(CUdeviceptr address) { return CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    if (bytes > 1ull << 40) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = next_address;
    next_address += bytes;
    return CUDA_SUCCESS;
}

/* Like every call, our wrappers' own questions use up correlation ids. */
CUresult cuFuncGetName(const char **name, CUfunction function) {
    begin_call();
    *name = (const char *)function;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *which, void **answers, CUdeviceptr address) {
    begin_call();
    if (count != 1 || *which != CU_POINTER_ATTRIBUTE_MEMORY_TYPE) abort();
    *(unsigned *)answers[0] = address >= DEVICE_MEMORY ? CU_MEMORYTYPE_DEVICE : 0;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    enum mock_kind kind = to < DEVICE_MEMORY ? MOCK_TO_HOST : from < DEVICE_MEMORY ? MOCK_TO_DEVICE : MOCK_ON_DEVICE;
    return submit(kind, NULL, bytes, bytes, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return submit(MOCK_TO_DEVICE, NULL, bytes, bytes, stream);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return cuMemcpyAsync(to, from, bytes, NULL), cuStreamSynchronize(NULL);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { return cuMemcpy((CUdeviceptr)to, from, bytes); }
CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t bytes) { return cuMemcpy(DEVICE_MEMORY, from, bytes); }

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy) {
    return cuMemcpy(copy->dstDevice, copy->srcDevice, copy->WidthInBytes * copy->Height);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) { return submit(MOCK_SET, NULL, count, count, NULL); }

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra) {
    if (!function || extra) return CUDA_ERROR_INVALID_HANDLE;
    return submit(MOCK_KERNEL, (const char *)function, 0, shared * 1000ull, stream);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { return capturing = stream, CUDA_SUCCESS; }
CUresult cuStreamBeginCaptureToCig(CUstream stream, CUstreamCigCaptureParams *how) { return capturing = stream, CUDA_SUCCESS; }
CUresult cuStreamEndCaptureToCig(CUstream stream) { return capturing = NULL, CUDA_SUCCESS; }
CUresult cuStreamEndCapture(CUstream stream, CUgraph *made) { return capturing = NULL, CUDA_SUCCESS; }

/* To ask while nothing is captured would slow every launch of a program that has made a graph. */
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    if (!capturing) abort();
    begin_call();
    *status = stream == capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

/* The nodes of the graph run side by side. */
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    uint64_t before = stream_end[(size_t)stream], now = mock_now();
    begin_call();
    for (int node = 0; node < graph_size && mock_on_work; node++) {
        stream_end[(size_t)stream] = before;
        run(graph[node], stream, now);
    }
    return CUDA_SUCCESS;
}

/* Other forms of functions, which only cuGetProcAddress gives. Each tells by its result that it ran. */
static int first_alloc(unsigned *address, unsigned bytes) { return *address = bytes, 1001; }
static int future_alloc(long a, long b, long c, long d, long e, long f, long g, long h) { return a + b + c + d + e + f + g + h; }
static int own_stream_synchronize(CUstream stream) { return 1002; }
static int clamp(void *texture, float least, float most) { return least * 10 + most; }
static int open_memory(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) { return handle.reserved[63] + flags; }
static int unsupported(void) { return CUDA_ERROR_NOT_SUPPORTED; }

#undef cuGetProcAddress
CUresult cuGetProcAddress_v2(const char *, void **, int, cuuint64_t, CUdriverProcAddressQueryResult *);

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    return cuGetProcAddress_v2(name, function, version, flags, NULL);
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
#define ENTRY(name) {#name, name}
    int is_per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct { const char *name; void *function; } table[] = {
        {"cuMemAlloc", version < 3020 ? (void *)first_alloc : version >= 13900 ? (void *)future_alloc : (void *)cuMemAlloc},
        {"cuStreamSynchronize", is_per_thread ? (void *)own_stream_synchronize : (void *)cuStreamSynchronize},
        {"cuGetProcAddress", version < 12000 ? (void *)cuGetProcAddress : (void *)cuGetProcAddress_v2},
        {"cuTexRefSetMipmapLevelClamp", clamp}, {"cuIpcOpenMemHandle", open_memory},
        ENTRY(cuInit), ENTRY(cuDriverGetVersion), ENTRY(cuMemFree), ENTRY(cuMemcpy), ENTRY(cuMemcpyAsync),
        ENTRY(cuMemsetD8), ENTRY(cuLaunchKernel), ENTRY(cuCtxSynchronize), ENTRY(cuStreamBeginCapture),
        ENTRY(cuStreamEndCapture), ENTRY(cuGraphLaunch), ENTRY(cuStreamQuery), ENTRY(cuMemcpyHtoDAsync),
    };
    if (getenv("MOCK_LISTS_NAMES")) fprintf(stderr, "asked for %s\n", name);
    *function = unsupported;
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        if (!strcmp(name, table[i].name)) *function = table[i].function;
    if (status) *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return CUDA_SUCCESS;
}
