#include <mpi.h>

namespace grid {
struct Halo {
    int exchange(int flag) const {
        MPI_Initialized(&flag); /* the call */
        return flag;
    }
};
} // namespace grid

int main() { return grid::Halo().exchange(0); }
