// C++: the C interface from a template and a destructor, and an exception through a call.
#include <vector>

#include "expect.h"

struct Duplicate {
    MPI_Comm comm;
    Duplicate() { CALL(MPI_Comm_dup, WORLD, &comm); }
    ~Duplicate() { CALL(MPI_Comm_free, &comm); }
};

template <typename T> void swap_with(int other, std::vector<T> &values, MPI_Comm comm) {
    const int bytes = values.size() * sizeof(T);
    MOVES(bytes, bytes, MPI_Sendrecv_replace, values.data(), bytes, MPI_BYTE, other, 0, other, 0, comm, MPI_STATUS_IGNORE);
}

static void throw_code(MPI_Comm *, int *code, ...) { throw *code; }

int main() {
    CALL(MPI_Init, nullptr, nullptr);
    FIND_RANKS();
    {
        Duplicate duplicate;
        std::vector<double> values(5);
        swap_with(1 - me, values, duplicate.comm);

        MPI_Errhandler handler;
        CALL(MPI_Comm_create_errhandler, throw_code, &handler);
        CALL(MPI_Comm_set_errhandler, duplicate.comm, handler);
        CALL(MPI_Errhandler_free, &handler);
#ifdef OPEN_MPI // MPICH does not survive an exception from a handler.
        try {
            expect("MPI_Send", __LINE__, 0, 0), MPI_Send(values.data(), 1, MPI_DOUBLE, 99, 0, duplicate.comm);
            REQUIRE(false);
        } catch (int) {
        }
#endif
    }
    CALL(MPI_Finalize);
}
