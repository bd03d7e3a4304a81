/* Known work through the driver's own interface. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) \
    if (call) fprintf(stderr, "%s failed\n", #call), exit(1)

static const char KERNEL[] = ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry nothing() { ret; }\n";

int main(void) {
    static unsigned char host[4096];
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr memory;
    OK(cuInit(0));
    OK(cuDeviceGet(&device, 0));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, KERNEL));
    OK(cuModuleGetFunction(&function, module, "nothing"));
    OK(cuMemAlloc(&memory, sizeof host));
    OK(cuMemsetD8(memory, 7, sizeof host));
    for (int i = 0; i < 5; i++) OK(cuLaunchKernel(function, 2, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    OK(cuMemcpyDtoH(host, memory, sizeof host));
    printf("result %d\n", host[sizeof host - 1]);
}
