/* Uses MPI only if it is there, and it is not. */
extern int MPI_Initialized(int *) __attribute__((weak));

int main(void) {
    int flag = 1;
    return MPI_Initialized && (MPI_Initialized(&flag) || flag);
}
