//! Writes a large traced run for benchmarks: `synthetic_run FOLDER RANKS EVENTS HOSTS`.
//!
//! In each step a rank works, exchanges messages with its two neighbours and waits for them. Every
//! tenth step ends with an allreduce. The work varies at random, and one rank in 16 has more.

use test_support::synthetic::ProcessFile;
use waylay_format::definitions::{Communicator, RankRun, property};
use waylay_format::events::{Collective, Completed, Operation, ReceivePosted, Received, Send};
use waylay_format::trace::Encoder;
use waylay_format::wire::Record;

const CALLS: [&str; 5] = ["MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce", "MPI_Init"];
/// Five calls, each with its entry and its exit, and eight events.
const EVENTS_IN_A_STEP: usize = 18;
const CHUNK: usize = 64 << 10;

struct Rank {
    file: ProcessFile,
    encoder: Encoder,
    now: u64,
}

impl Rank {
    fn call(&mut self, counter: u32, end: u64, events: impl FnOnce(&mut Vec<u8>)) {
        if self.file.trace.last().is_none_or(|chunk| chunk.len() > CHUNK) {
            self.file.trace.push(Vec::new());
            self.encoder.begin_chunk(self.file.trace.last_mut().unwrap(), std::iter::empty());
        }
        let (chunk, mut bytes) = (self.file.trace.last_mut().unwrap(), Vec::with_capacity(64));
        events(&mut bytes);
        let end = end.max(self.now) + 200;
        self.encoder.call(chunk, counter, self.now, end, bytes.len());
        chunk.extend(bytes);
        self.now = end + 20;
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, size, events, hosts] = &arguments[..] else {
        panic!("usage: synthetic_run FOLDER RANKS EVENTS HOSTS")
    };
    let [size, events, hosts] = [size, events, hosts].map(|number| number.parse::<usize>().unwrap());
    let new = |rank: usize| {
        let mut file = ProcessFile::new(&format!("n{}", rank * hosts / size), rank as u32 + 1, 1, 1);
        file.rank(rank as u32, size as u32).property(property::TRACE, "on");
        file.define(Communicator { id: 1, members: RankRun::compress(0..size as i32), ..Default::default() });
        for name in CALLS {
            let function = file.function("libmpi", name);
            file.count(0, function, 1, 1);
        }
        let mut rank = Rank { file, encoder: Encoder::default(), now: 1 };
        rank.call(4, 0, |_| ());
        rank
    };
    let mut ranks: Vec<Rank> = (0..size).map(new).collect();
    let neighbours = |rank: usize| [(rank + 1) % size, (rank + size - 1) % size].into_iter().zip(0_u64..);
    let (communicator, bytes, buffer, mut seed) = (1, 4096, 0x7f00_0000_0000, 1_u64);
    let mut random_bits = |bits: u32| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        seed >> (64 - bits)
    };
    for step in 0..events / EVENTS_IN_A_STEP / size {
        for (index, rank) in ranks.iter_mut().enumerate() {
            rank.now += 10_000 + random_bits(10) + if index % 16 == 1 { 3000 } else { 0 };
            for (peer, side) in neighbours(index) {
                let (peer, request) = (peer as i32, 1 + side);
                rank.call(0, 0, |out| ReceivePosted { communicator, peer, tag: 0, request, buffer }.put(out));
            }
            for (peer, side) in neighbours(index) {
                let (peer, request) = (peer as i32, 3 + side);
                rank.call(1, 0, |out| {
                    Send { communicator, peer, bytes, request, buffer, ..Default::default() }.put(out)
                });
            }
        }
        let sent: Vec<u64> = ranks.iter().map(|rank| rank.now).collect();
        for (index, rank) in ranks.iter_mut().enumerate() {
            rank.call(2, neighbours(index).map(|(peer, _)| sent[peer]).max().unwrap(), |out| {
                for (peer, side) in neighbours(index) {
                    Received {
                        communicator,
                        peer: peer as i32,
                        bytes,
                        request: 1 + side,
                        ..Default::default()
                    }
                    .put(out);
                    Completed { request: 3 + side, released: false }.put(out);
                }
            });
        }
        if step % 10 == 9 {
            let (operation, sequence) = (Operation::Allreduce, step as u64 / 10 + 1);
            let latest = ranks.iter().map(|rank| rank.now).max().unwrap();
            let event = Collective { communicator, operation, sequence, ..Default::default() };
            for rank in &mut ranks {
                rank.call(3, latest + random_bits(8), |out| event.put(out));
            }
        }
    }
    for mut rank in ranks {
        rank.file.header.latest = ProcessFile::new("host", 0, 1, rank.now).header.latest;
        rank.file.write(folder.as_ref());
    }
}
