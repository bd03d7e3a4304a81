/* A CUPTI for the mock driver. It writes the real headers' records, and hands them over newest first
 * from a thread of its own. MOCK_CUPTI_TAKEN, _DROPS and _INCOMPLETE make it misbehave. */
#include <cupti.h>
#include <pthread.h>
#include <stdlib.h>

#include "mock.h"

union record {
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemset4 set;
};

static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct mock_work pending[256];
static size_t pending_count, dropped;
static uint64_t enabled;

static void on_call(uint32_t correlation) {
    callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, 1, &(CUpti_CallbackData){.correlationId = correlation});
}

static union record record_of(struct mock_work work) {
    if (work.end > mock_now()) work.start = work.end = 0;
#define COMMON .start = work.start, .end = work.end, .streamId = work.stream, .correlationId = work.correlation
    switch (work.kind) {
    case MOCK_KERNEL: return (union record){.kernel = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, COMMON, .name = work.name}};
    case MOCK_SET: return (union record){.set = {CUPTI_ACTIVITY_KIND_MEMSET, COMMON, .bytes = work.bytes}};
    default:
        return (union record){.copy = {CUPTI_ACTIVITY_KIND_MEMCPY, COMMON, .bytes = work.bytes,
            .copyKind = work.kind == MOCK_TO_DEVICE ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                      : work.kind == MOCK_TO_HOST   ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                                    : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};
    }
}

static void on_work(const struct mock_work *work) {
    if (!(enabled >> record_of(*work).set.kind & 1)) return;
    if (pending_count == 256 || (getenv("MOCK_CUPTI_DROPS") && work->kind == MOCK_SET)) dropped++;
    else pending[pending_count++] = *work;
}

static void *deliver(void *unused) {
    union record *records;
    size_t size, most, count = 0;
    request((uint8_t **)&records, &size, &most);
    while (pending_count) records[count++] = record_of(pending[--pending_count]);
    complete(NULL, 0, (uint8_t *)records, size, count * sizeof *records);
    return NULL;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    pthread_t thread;
    for (size_t i = 0; i < pending_count; i++)
        if (pending[i].end > mock_now() && !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)) return CUPTI_SUCCESS;
    pthread_create(&thread, NULL, deliver, NULL);
    pthread_join(thread, NULL);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;
    *record = (CUpti_Activity *)next;
    if (next > buffer && next < buffer + used && getenv("MOCK_CUPTI_INCOMPLETE")) return CUPTI_ERROR_INVALID_KIND;
    return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function, void *data) {
    if (callback || getenv("MOCK_CUPTI_TAKEN")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return callback = function, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc first, CUpti_BuffersCallbackCompleteFunc second) {
    request = first, complete = second, mock_on_work = on_work;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) mock_on_call = on_call;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    *count = dropped, dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return enabled |= 1ull << kind, CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return enabled &= ~(1ull << kind), CUPTI_SUCCESS; }
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) { return callback = NULL, mock_on_call = NULL, CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(uint64_t *now) { return *now = mock_now(), CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult result, const char **text) { return *text = "mock error", CUPTI_SUCCESS; }
