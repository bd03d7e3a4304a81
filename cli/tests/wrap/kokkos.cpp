#include <Kokkos_Core.hpp>
#include <cstdio>

int main(int argc, char **argv) {
    Kokkos::initialize(argc, argv);
    for (int round = 0; round < 4; round++) {
        Kokkos::View<double *> values("values", 100);
        Kokkos::parallel_for(100, [=](int at) { values(at) = at * round; });
        Kokkos::fence();
        std::printf("%s %g\n", values.label().c_str(), values(99));
    }
    Kokkos::HostSpace space;
    space.deallocate(space.allocate(64), 64);
    Kokkos::finalize();
}
