/* A program with a profiler of its own, which it starts before the driver if it has an argument.
 * It prints the records that it gets. */
#include <assert.h>
#include <cupti.h>
#include <stdio.h>

static void on_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {}

static void give(uint8_t **buffer, size_t *size, size_t *most) {
    static uint64_t room[1 << 12];
    *buffer = (uint8_t *)room, *size = sizeof room, *most = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, used, &record);)
        puts(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? ((CUpti_ActivityKernel9 *)record)->name : "another kind");
}

static void work(const char *kernel) {
    assert(!cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 10, NULL, NULL, NULL));
    assert(!cuMemsetD8(0, 0, 10) && !cuCtxSynchronize());
}

int main(int argc, char **argv) {
    CUpti_SubscriberHandle subscriber;
    if (argc == 1) cuInit(0), work("first"), work("second");
    assert(!cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) && !cuptiActivityRegisterCallbacks(give, take));
    cuInit(0);
    assert(!cuptiSubscribe(&subscriber, on_call, NULL));
    work("third");
    return cuptiActivityFlushAll(0);
}
