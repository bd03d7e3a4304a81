#include <fftw3.h>

int main(void) {
    fftw_complex signal[8] = {{1, 0}, {2, 1}, {0, 3}};
    fftw_plan plan = fftw_plan_dft_1d(8, signal, signal, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int round = 0; round < 7; round++) fftw_execute(plan);
    fftw_destroy_plan(plan);

    /* Another library with the same header. */
    fftwl_complex wide[4] = {{1, 0}, {2, 1}};
    fftwl_plan wide_plan = fftwl_plan_dft_1d(4, wide, wide, FFTW_BACKWARD, FFTW_ESTIMATE);
    fftwl_execute(wide_plan);
    fftwl_destroy_plan(wide_plan);
    printf("%.17g %.17g %Lg\n", signal[1][0], signal[3][1], wide[1][1]);
}
