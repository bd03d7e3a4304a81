#include <hdf5.h>
#include <stdio.h>

int main(void) {
    hsize_t length = 3;
    double values[3] = {0};
    hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, &length, NULL);
    hid_t set = H5Dcreate(file, "values", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (int step = 0; step < 4; step++) {
        values[step % 3] += step + 0.5;
        if (H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) return 1;
    }
    float stored[3];
    if (H5Dread(set, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored) < 0) return 1;
    printf("%g %g %g\n", stored[0], stored[1], stored[2]);
    return H5Dclose(set) || H5Sclose(space) || H5Fclose(file);
}
