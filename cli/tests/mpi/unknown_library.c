/* A mock of an MPI with an ABI of its own. It insists on the program's very arguments, which no
 * one could follow as pointers, and allows no question but the one for its version. */
#include <stdlib.h>
#include <string.h>

int PMPI_Get_library_version(char *text, int *length) {
    *length = strlen(strcpy(text, "Homemade MPI 0.1, faster than MPICH"));
    return 0;
}

int PMPI_Type_size_x(void) { abort(); }
int PMPI_Comm_rank(void) { abort(); }
int PMPI_Comm_group(void) { abort(); }

int MPI_Init(void *argc, void *argv) { return 0; }
int MPI_Finalize(void) { return 0; }

int MPI_Isend(long buffer, int count, long type, int peer, int tag, long comm, long request) {
    return request != 8;
}

int MPI_Recv(long buffer, int count, long type, int peer, int tag, long comm, long status) {
    return status != tag;
}

int MPI_Waitall(int count, long requests, long statuses) { return requests != 8 || statuses != 0; }
int MPI_Comm_free(long comm) { return comm != 8; }
