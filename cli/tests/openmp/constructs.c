/* Uses each construct a known number of times, with two threads, and prints what they computed. */
#include <omp.h>
#include <stdio.h>

static long total;

static void add(long amount) {
#pragma omp atomic
    total += amount;
}

int main(void) {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
    long guarded = 0, sum = 0, turns = 0;

    for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(2) /* all */
        {
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 10; i++) add(i);
#pragma omp sections nowait
            {
#pragma omp section
                add(100);
#pragma omp section
                add(200);
            }
#pragma omp critical
            guarded++;
#pragma omp barrier
#pragma omp critical(named)
            guarded++;
#pragma omp single
            {
                for (int i = 0; i < 4; i++) {
#pragma omp task firstprivate(i)
                    add(1000 * i);
                }
#pragma omp taskwait
            }
            omp_set_lock(&lock);
            guarded++;
            omp_unset_lock(&lock);
            omp_set_nest_lock(&nest);
            add(omp_test_nest_lock(&nest));
            omp_unset_nest_lock(&nest);
            omp_unset_nest_lock(&nest);
        }
    }

#pragma omp parallel for schedule(guided) num_threads(2) /* combined */
    for (int i = 0; i < 10; i++) add(i);

#pragma omp parallel sections num_threads(2) /* sections */
    {
#pragma omp section
        add(1);
#pragma omp section
        add(2);
    }

#pragma omp parallel reduction(task, + : sum) num_threads(2) /* reducing */
    {
#pragma omp task in_reduction(+ : sum)
        sum += 21;
    }

#pragma omp parallel for ordered schedule(dynamic) num_threads(2) /* ordered */
    for (int i = 1; i <= 4; i++) {
#pragma omp ordered
        turns = turns * 10 + i;
    }

#pragma omp parallel if (0) /* alone */
    add(7);

    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) /* outer */
    {
        add(1);
#pragma omp parallel num_threads(3) /* inner */
        add(omp_get_thread_num());
        add(1);
    }
    printf("%ld %ld %ld %ld\n", total, guarded, sum, turns);
}
