// The C++ classes of MPI-2, which some libraries still have.
#include <mpi.h>

int main() {
    int value = 0;
    MPI::Init();
    for (int i = 0; i < 3; i++) MPI::COMM_WORLD.Allreduce(MPI::IN_PLACE, &value, 1, MPI::INT, MPI::SUM);
    MPI::Finalize();
}
