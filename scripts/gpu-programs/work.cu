// Known work for a real GPU. Prints what it computed, and what CUDA's events say the long kernels took.
// With an argument it prints the cost of a launch instead.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define OK(call) \
    if (cudaError_t error = (call)) fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(error)), exit(1)

__global__ void add(int *numbers, int amount) { numbers[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void in_graph(int *numbers) { numbers[0]++; }
__global__ void empty() {}
__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}

static void time_launches() {
    double best = 1e9;
    for (int round = 0; round < 400; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 250; i++) empty<<<1, 1>>>();
        best = std::min(best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
        OK(cudaDeviceSynchronize());
    }
    printf("nanoseconds %f\n", best / 250);
}

int main(int argc, char **) {
    if (argc > 1) return time_launches(), 0;
    const int count = 1 << 20, bytes = count * sizeof(int);
    std::vector<int> host(count, 1);
    int *numbers;
    cudaStream_t streams[2];
    cudaEvent_t start, end;
    OK(cudaMalloc(&numbers, bytes));
    OK(cudaMemcpy(numbers, host.data(), bytes, cudaMemcpyHostToDevice));
    for (cudaStream_t &stream : streams) OK(cudaStreamCreate(&stream));
    for (int i = 0; i < 10; i++) add<<<count / 512, 256, 0, streams[i % 2]>>>(numbers + i % 2 * count / 2, i);
    OK(cudaDeviceSynchronize());

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 2; i++) in_graph<<<1, 1, 0, streams[0]>>>(numbers);
    OK(cudaStreamEndCapture(streams[0], &graph));
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 3; i++) OK(cudaGraphLaunch(executable, streams[0]));

    float milliseconds;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    spin<<<1, 1>>>(1);  // Loads the kernel, which is not to be timed.
    OK(cudaEventRecord(start));
    for (int i = 0; i < 4; i++) spin<<<1, 1>>>(100000000);
    OK(cudaEventRecord(end));
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&milliseconds, start, end));

    // The error must still be there after other calls.
    empty<<<1, 1 << 20>>>();
    OK(cudaMemcpy(host.data(), numbers, bytes, cudaMemcpyDefault));
    printf("result %lld %s\n", std::accumulate(host.begin(), host.end(), 0ll), cudaGetErrorName(cudaGetLastError()));
    printf("seconds %f\n", milliseconds / 1e3);
    OK(cudaFree(numbers));
}
