/* Programs with one delay each: `planted PATTERN DELAY_MS [WORK_MS]`. With a delay of 0 each is healthy. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size, delay, value, other;

static void delay_on(int late) {
    if (rank == late) usleep(1000 * delay);
}

static void messages(const char *name) {
    if (!strcmp(name, "late_sender")) {
        delay_on(1);
        if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD); /* late_sender cause */
        else MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* late_sender waits */
    } else if (!strcmp(name, "wrong_order") && rank == 1) {
        MPI_Send(&other, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
        delay_on(1);
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else if (!strcmp(name, "wrong_order")) {
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* wrong_order waits */
        MPI_Recv(&other, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (!strcmp(name, "blocked_sender") || !strcmp(name, "independent")) {
        delay_on(0);
        if (rank > 0) MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* blocked_sender waits */
        if (rank + 1 < size) MPI_Send(name[0] == 'b' ? &value : &other, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    } else if (!strcmp(name, "multiple_output") || !strcmp(name, "halo")) {
        MPI_Request requests[2];
        delay_on(0);
        if (rank == 0 && !strcmp(name, "halo")) {
            MPI_Isend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Isend(&other, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        } else {
            for (int to = 1; rank == 0 && to < size; to++) MPI_Send(&value, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
        }
        if (rank > 0) MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* multiple_output waits */
    } else if (!strcmp(name, "late_receiver")) {
        delay_on(1);
        if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); /* late_receiver waits */
        else MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (!strcmp(name, "tiny_messages")) {
        for (int count = 0; count < 20000; count++) {
            MPI_Sendrecv(&value, 1, MPI_INT, rank, 0, &other, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* tiny_messages waits */
        }
    } else if (!strcmp(name, "busy_polling")) {
        for (int count = 0; count < 200000; count++) MPI_Iprobe(0, 0, MPI_COMM_SELF, &value, MPI_STATUS_IGNORE); /* busy_polling waits */
    } else if (!strcmp(name, "deadlock")) {
        MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* deadlock waits */
    } else if (!strcmp(name, "wrong_tag")) {
        MPI_Request requests[2];
        MPI_Irecv(&value, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&other, 1, MPI_INT, (rank + 1) % size, 8, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* wrong_tag waits */
    }
}

static void collectives(const char *name) {
    if (!strcmp(name, "wait_at_barrier")) {
        delay_on(1);
        MPI_Barrier(MPI_COMM_WORLD); /* wait_at_barrier waits */
    } else if (!strcmp(name, "wait_at_nxn")) {
        delay_on(1);
        MPI_Allreduce(&value, &other, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* wait_at_nxn waits */
    } else if (!strcmp(name, "late_broadcast")) {
        delay_on(1);
        MPI_Bcast(&value, 1, MPI_INT, 1, MPI_COMM_WORLD); /* late_broadcast waits */
    } else if (!strcmp(name, "early_reduce")) {
        delay_on(1);
        MPI_Reduce(&value, &other, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); /* early_reduce waits */
    } else if (!strcmp(name, "early_scan")) {
        delay_on(0);
        MPI_Scan(&value, &other, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* early_scan waits */
    } else if (!strcmp(name, "wait_at_other_collective")) {
        MPI_Request request;
        delay_on(1);
        MPI_Iallreduce(&value, &other, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* wait_at_other_collective waits */
    } else if (!strcmp(name, "wait_at_finalize")) {
        delay_on(1);
    } else if (!strcmp(name, "barrier_beside_collective")) {
        for (int count = 0; count < 20000; count++) {
            MPI_Barrier(MPI_COMM_WORLD); /* barrier_beside_collective waits */
            MPI_Allreduce(&value, &other, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }
    }
}

static void windows(const char *name) {
    int *memory, is_fence = !strcmp(name, "wait_at_fence");
    MPI_Win window;
    if (!is_fence && strcmp(name, "lock_contention")) return;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    if (is_fence) {
        delay_on(1);
        MPI_Win_fence(0, window); /* wait_at_fence waits */
    } else {
        if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window); /* lock_contention waits */
        delay_on(1);
        MPI_Win_unlock(0, window);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    delay = atoi(argv[2]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 3) usleep(1000 * atoi(argv[3]));
    messages(argv[1]);
    collectives(argv[1]);
    windows(argv[1]);
    MPI_Finalize(); /* wait_at_finalize waits */
    return 0;
}
