/* Prints what NVIDIA's own runtime answers where it has no device. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#define SHOW(call) printf("%s: %d\n", #call, call)

int main(void) {
    int number = -1;
    void *address = NULL;
    SHOW(cudaRuntimeGetVersion(&number));
    printf("version %d\n", number / 1000);
    for (int i = 0; i < 3; i++) SHOW(cudaMalloc(&address, 100));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaMemcpy(address, &number, 4, cudaMemcpyDefault));
    SHOW(cudaLaunchKernel(main, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, 0));
    SHOW(cudaLaunchKernelExC(NULL, main, NULL));
    SHOW(cudaMemset3D((struct cudaPitchedPtr){0}, 0, (struct cudaExtent){1, 1, 1}));
#if CUDART_VERSION < 13000
    SHOW(cudaMemPrefetchAsync(address, 4, 0, 0));
#else
    SHOW(cudaMemPrefetchAsync(address, 4, (struct cudaMemLocation){cudaMemLocationTypeDevice, 0}, 0, 0));
#endif
    SHOW(cudaDeviceSynchronize());
    struct cudaChannelFormatDesc format = cudaCreateChannelDesc(1, 2, 3, 4, cudaChannelFormatKindFloat);
    printf("%d %d %d %s\n", format.x, format.w, format.f, cudaGetErrorName(cudaErrorNotReady));
}
