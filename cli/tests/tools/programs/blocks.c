#include <fftw3.h>

int main(void) {
    void *big = fftw_malloc(1000);
    double *kept = fftw_alloc_real(10); /* leaks 80 bytes */
    fftw_free(big);
    fftw_free(fftw_alloc_complex(4));
    return kept == NULL;
}
