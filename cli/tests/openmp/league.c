/* Regions inside a teams construct on the host, and one before and after it. */
#include <stdio.h>

static int total;

static void count(int threads) {
#pragma omp parallel num_threads(threads) /* counting */
    {
#pragma omp atomic
        total++;
    }
}

int main(void) {
    count(2);
#pragma omp teams num_teams(2)
    count(1);
    count(2);
    printf("%d\n", total > 4);
}
