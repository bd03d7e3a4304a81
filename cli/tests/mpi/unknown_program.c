/* Uses the mock in unknown_library.c. */
int MPI_Init(void *, void *), MPI_Finalize(void), MPI_Waitall(int, long, long), MPI_Comm_free(long);
int MPI_Isend(long, int, long, int, int, long, long), MPI_Recv(long, int, long, int, int, long, long);

int main(void) {
    return MPI_Init(0, 0) || MPI_Isend(8, 5, 8, 0, 0, 8, 8) || MPI_Recv(8, 5, 8, 0, 0, 8, 0) ||
           MPI_Recv(8, 5, 8, 0, 1, 8, 1) || MPI_Waitall(3, 8, 0) || MPI_Comm_free(8) || MPI_Finalize();
}
