// Tasks whose data the runtime copies, aligns or writes to. Prints what they computed.
#include <omp.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string>

static std::atomic<long> total;

struct alignas(128) Wide {
    long values[200];
};

static long fibonacci(int n) {
    if (n < 2) return n;
    long one, other;
#pragma omp task shared(one)
    one = fibonacci(n - 1);
#pragma omp task shared(other) untied
    other = fibonacci(n - 2);
#pragma omp taskwait
    return one + other;
}

int main() {
    long reduced = 0, chain = 1;
#pragma omp parallel num_threads(2)
    {
        int shared;
#pragma omp single copyprivate(shared)
        shared = 5;
        total += shared;
#pragma omp single
        {
            std::string text(100, 'x');
            Wide wide{};
            wide.values[199] = 3;
#pragma omp taskgroup
            {
#pragma omp task firstprivate(text)
                total += text.size();
#pragma omp task firstprivate(wide)
                total += wide.values[199];
#pragma omp task if (0)
                total += 1000;
            }
#pragma omp task depend(inout : chain)
            chain += 1;
#pragma omp task depend(inout : chain)
            chain *= 10;
#pragma omp taskloop num_tasks(4) firstprivate(text)
            for (int i = 0; i < 40; i++) total += i * text.size();
#pragma omp taskloop num_tasks(4) reduction(+ : reduced)
            for (int i = 0; i < 40; i++) reduced += i;
#ifdef DETACH
            omp_event_handle_t event;
#pragma omp task detach(event)
            omp_fulfill_event(event);
#pragma omp task detach(event) firstprivate(text)
            omp_fulfill_event(event);
#endif
            total += fibonacci(8);
        }
    }
    std::printf("%ld %ld %ld\n", total.load(), reduced, chain);
}
