//! Collective communication.

use waylay::events::Operation::*;

use super::types::*;
use crate::meanings::Form;
use crate::meanings::collectives::collective;
use crate::meanings::volumes::{Part, Side, side};

collectives! {
    plain MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init(comm: Comm)
        on comm => Part::new(Barrier, Side::NONE, Side::NONE);

    choice MPI_Bcast | MPI_Bcast_c, MPI_Ibcast | MPI_Ibcast_c, MPI_Bcast_init | MPI_Bcast_init_c(
        buffer: Output, count: c_int | Count, datatype: Datatype, root: c_int, comm: Comm)
        on comm => Part::new(Broadcast, side(buffer, count, datatype), side(buffer, count, datatype)).at(root);

    choice MPI_Gather | MPI_Gather_c, MPI_Igather | MPI_Igather_c, MPI_Gather_init | MPI_Gather_init_c(
        sendbuf: Input, sendcount: c_int | Count, sendtype: Datatype,
        recvbuf: Output, recvcount: c_int | Count, recvtype: Datatype, root: c_int, comm: Comm)
        on comm => Part::new(Gather, side(sendbuf, sendcount, sendtype), side(recvbuf, recvcount, recvtype))
            .at(root);

    choice MPI_Gatherv | MPI_Gatherv_c, MPI_Igatherv | MPI_Igatherv_c, MPI_Gatherv_init | MPI_Gatherv_init_c(
        sendbuf: Input, sendcount: c_int | Count, sendtype: Datatype,
        recvbuf: Output, recvcounts: Ints | Counts, displs: Ints | Aints, recvtype: Datatype,
        root: c_int, comm: Comm)
        on comm => Part::new(Gather, side(sendbuf, sendcount, sendtype), side(recvbuf, recvcounts, recvtype))
            .at(root);

    choice MPI_Scatter | MPI_Scatter_c, MPI_Iscatter | MPI_Iscatter_c, MPI_Scatter_init | MPI_Scatter_init_c(
        sendbuf: Input, sendcount: c_int | Count, sendtype: Datatype,
        recvbuf: Output, recvcount: c_int | Count, recvtype: Datatype, root: c_int, comm: Comm)
        on comm => Part::new(Scatter, side(sendbuf, sendcount, sendtype), side(recvbuf, recvcount, recvtype))
            .at(root);

    choice MPI_Scatterv | MPI_Scatterv_c, MPI_Iscatterv | MPI_Iscatterv_c,
        MPI_Scatterv_init | MPI_Scatterv_init_c(
        sendbuf: Input, sendcounts: Ints | Counts, displs: Ints | Aints, sendtype: Datatype,
        recvbuf: Output, recvcount: c_int | Count, recvtype: Datatype, root: c_int, comm: Comm)
        on comm => Part::new(Scatter, side(sendbuf, sendcounts, sendtype), side(recvbuf, recvcount, recvtype))
            .at(root);

    choice MPI_Allgather | MPI_Allgather_c, MPI_Iallgather | MPI_Iallgather_c,
        MPI_Allgather_init | MPI_Allgather_init_c(
        sendbuf: Input, sendcount: c_int | Count, sendtype: Datatype,
        recvbuf: Output, recvcount: c_int | Count, recvtype: Datatype, comm: Comm)
        on comm => Part::new(Allgather, side(sendbuf, sendcount, sendtype), side(recvbuf, recvcount, recvtype));

    choice MPI_Allgatherv | MPI_Allgatherv_c, MPI_Iallgatherv | MPI_Iallgatherv_c,
        MPI_Allgatherv_init | MPI_Allgatherv_init_c(
        sendbuf: Input, sendcount: c_int | Count, sendtype: Datatype,
        recvbuf: Output, recvcounts: Ints | Counts, displs: Ints | Aints, recvtype: Datatype, comm: Comm)
        on comm => Part::new(Allgather, side(sendbuf, sendcount, sendtype), side(recvbuf, recvcounts, recvtype));

    choice MPI_Alltoall | MPI_Alltoall_c, MPI_Ialltoall | MPI_Ialltoall_c,
        MPI_Alltoall_init | MPI_Alltoall_init_c(
        sendbuf: Input, sendcount: c_int | Count, sendtype: Datatype,
        recvbuf: Output, recvcount: c_int | Count, recvtype: Datatype, comm: Comm)
        on comm => Part::new(Alltoall, side(sendbuf, sendcount, sendtype), side(recvbuf, recvcount, recvtype));

    choice MPI_Alltoallv | MPI_Alltoallv_c, MPI_Ialltoallv | MPI_Ialltoallv_c,
        MPI_Alltoallv_init | MPI_Alltoallv_init_c(
        sendbuf: Input, sendcounts: Ints | Counts, sdispls: Ints | Aints, sendtype: Datatype,
        recvbuf: Output, recvcounts: Ints | Counts, rdispls: Ints | Aints, recvtype: Datatype, comm: Comm)
        on comm => Part::new(Alltoall, side(sendbuf, sendcounts, sendtype), side(recvbuf, recvcounts, recvtype));

    choice MPI_Alltoallw | MPI_Alltoallw_c, MPI_Ialltoallw | MPI_Ialltoallw_c,
        MPI_Alltoallw_init | MPI_Alltoallw_init_c(
        sendbuf: Input, sendcounts: Ints | Counts, sdispls: Ints | Aints, sendtypes: *const Datatype,
        recvbuf: Output, recvcounts: Ints | Counts, rdispls: Ints | Aints, recvtypes: *const Datatype, comm: Comm)
        on comm => Part::new(Alltoall, side(sendbuf, sendcounts, sendtypes), side(recvbuf, recvcounts, recvtypes));

    choice MPI_Reduce | MPI_Reduce_c, MPI_Ireduce | MPI_Ireduce_c, MPI_Reduce_init | MPI_Reduce_init_c(
        sendbuf: Input, recvbuf: Output, count: c_int | Count, datatype: Datatype, op: Op, root: c_int, comm: Comm)
        on comm => Part::reduction(Reduce, sendbuf, side(recvbuf, count, datatype)).at(root);

    choice MPI_Allreduce | MPI_Allreduce_c, MPI_Iallreduce | MPI_Iallreduce_c,
        MPI_Allreduce_init | MPI_Allreduce_init_c(
        sendbuf: Input, recvbuf: Output, count: c_int | Count, datatype: Datatype, op: Op, comm: Comm)
        on comm => Part::reduction(Allreduce, sendbuf, side(recvbuf, count, datatype));

    choice MPI_Reduce_scatter_block | MPI_Reduce_scatter_block_c,
        MPI_Ireduce_scatter_block | MPI_Ireduce_scatter_block_c,
        MPI_Reduce_scatter_block_init | MPI_Reduce_scatter_block_init_c(
        sendbuf: Input, recvbuf: Output, recvcount: c_int | Count, datatype: Datatype, op: Op, comm: Comm)
        on comm => Part::reduction(ReduceScatter, sendbuf, side(recvbuf, recvcount, datatype));

    choice MPI_Reduce_scatter | MPI_Reduce_scatter_c, MPI_Ireduce_scatter | MPI_Ireduce_scatter_c,
        MPI_Reduce_scatter_init | MPI_Reduce_scatter_init_c(
        sendbuf: Input, recvbuf: Output, recvcounts: Ints | Counts, datatype: Datatype, op: Op, comm: Comm)
        on comm => Part::reduction(ReduceScatter, sendbuf, side(recvbuf, recvcounts, datatype));

    choice MPI_Scan | MPI_Scan_c, MPI_Iscan | MPI_Iscan_c, MPI_Scan_init | MPI_Scan_init_c(
        sendbuf: Input, recvbuf: Output, count: c_int | Count, datatype: Datatype, op: Op, comm: Comm)
        on comm => Part::reduction(Scan, sendbuf, side(recvbuf, count, datatype));

    choice MPI_Exscan | MPI_Exscan_c, MPI_Iexscan | MPI_Iexscan_c, MPI_Exscan_init | MPI_Exscan_init_c(
        sendbuf: Input, recvbuf: Output, count: c_int | Count, datatype: Datatype, op: Op, comm: Comm)
        on comm => Part::reduction(ExclusiveScan, sendbuf, side(recvbuf, count, datatype));
}

// Reduction operations
functions! {
    plain MPI_Op_create | MPI_Op_create_c(user_fn: Callback, commute: c_int, op: *mut Op);
    plain MPI_Op_free(op: *mut Op);
    plain MPI_Op_commutative(op: Op, commute: *mut c_int);
    choice MPI_Reduce_local | MPI_Reduce_local_c(inbuf: Input, inoutbuf: Output, count: c_int | Count,
        datatype: Datatype, op: Op);
    plain MPI_Type_get_value_index(value_type: Datatype, index_type: Datatype, pair_type: *mut Datatype);
}
