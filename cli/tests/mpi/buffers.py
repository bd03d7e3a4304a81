"""mpi4py loads MPI late and locally, and sends pickles through matched probes."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.Get_rank()
out, into = array("d", range(5)), array("d", range(50))
for _ in range(3):
    MPI.Request.Waitall([world.Irecv(into), world.Isend(out, other)])
world.Allreduce(MPI.IN_PLACE, out)
assert out[4] == 8
if other:
    world.send(b"x" * 1000, other)
else:
    assert len(world.recv()) == 1000
