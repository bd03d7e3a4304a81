/* Is killed inside its only region, while thread 1 is on its way to a barrier. */
#include <omp.h>
#include <signal.h>
#include <unistd.h>

int main(void) {
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) usleep(200000);
#pragma omp barrier
#pragma omp barrier
        if (omp_get_thread_num() == 0) raise(SIGKILL);
#pragma omp barrier
    }
}
