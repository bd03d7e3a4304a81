/* Known work for the mock device. With an argument it is killed after its first wait for a kernel. */
#include <assert.h>
#include <cuda_runtime_api.h>
#include <signal.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define OK(call) assert((call) == cudaSuccess)

static void launch(const char *kernel, unsigned blocks, size_t microseconds, cudaStream_t stream) {
    OK(cudaLaunchKernel(kernel, (dim3){blocks, 2, 1}, (dim3){32, 4, 1}, NULL, microseconds, stream));
}

int main(int argc, char **argv) {
    static char host[1 << 20];
    cudaStream_t one = (cudaStream_t)11, other = (cudaStream_t)12;
    void *kept, *freed, *refused;
    cudaGraph_t graph;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    OK(cudaMalloc(&kept, 1 << 20)); /* leaked */
    OK(cudaMalloc(&freed, 3 << 20));
    assert(cudaMalloc(&refused, 1ull << 50) == cudaErrorMemoryAllocation);
    OK(cudaMemset(freed, 0, 300000));
    if (argc > 1) {
        launch("delivered", 1, 1000, one);
        OK(cudaDeviceSynchronize());
        launch("lost", 1, 1000, one);
        raise(SIGKILL);
    }
    OK(cudaMemcpy(kept, host, 1000000, cudaMemcpyHostToDevice));
    for (unsigned i = 1; i <= 3; i++) launch("_Z5saxpyifPfS_", 10 * i, 20000, one);
    launch("_ZN4grid5relaxILi3EEEvPd", 5, 30000, other);
    assert(cudaStreamQuery(one) == cudaErrorNotReady);
    OK(cudaStreamSynchronize(one));
    OK(cudaMemcpyAsync(host, kept, 500000, cudaMemcpyDefault, other));
    OK(cudaMemcpyAsync(freed, kept, 200000, cudaMemcpyDeviceToDevice, other));

    OK(cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal));
    launch("in_graph", 1, 10000, one);
    launch("in_graph", 1, 10000, one);
    OK(cudaStreamEndCapture(one, &graph));
    OK(cudaGraphLaunch(NULL, one));
    OK(cudaDeviceSynchronize());
    OK(cudaFree(freed));
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, host, 8, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    MPI_Finalize();
#endif
}
