//! TFHE-rs's own speed, in the cases of `radix-cli bench` that have a baseline.
//! Each set at 2^-128 that suits the back end is timed, and each case is credited
//! with the best. Only `gpu` needs the CUDA build; the rest serves both back ends.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use tfhe::prelude::*;
use tfhe::{ClientKey, FheBool, FheUint64, ServerKey, SquashedNoiseFheUint};

use crate::{keys, Result};

const WAVES: [usize; 4] = [1, 32, 128, 4096];

/// The time that it took to do `count` things.
struct Row {
    name: String,
    count: usize,
    time: Duration,
}

impl Row {
    fn rate(&self) -> f64 {
        self.count as f64 / self.time.as_secs_f64()
    }

    fn json(&self, set: &str) -> String {
        let (name, ms, rate) = (&self.name, 1e3 * self.time.as_secs_f64(), self.rate());
        format!(
            r#"{{"name": "{name}", "ms": {ms:.3}, "per_second": {rate:.3}, "params": "{set}"}}"#
        )
    }
}

/// One run over the cases, under one key.
struct Bench<'a> {
    client: ClientKey,
    set: &'a str,
    only: &'a [&'a str],
    squashes: bool,
    rows: Vec<Row>,
}

/// Makes a server key the one that the calling thread computes with.
type Install<'a> = &'a (dyn Fn() + Sync);

pub fn run(backend: &str, choices: &[&str]) -> Result<()> {
    let (time, usual): (fn(&mut Bench), &[&str]) = match backend {
        "cpu" => (cpu, &CPU_SETS),
        #[cfg(feature = "gpu")]
        "gpu" => (gpu, &["classic", "multibit"]),
        _ => return Err(format!("this build has no back end named {backend}").into()),
    };
    // A caller that fails must not leave the others waiting at their barrier.
    panic::set_hook(Box::new(|cause| {
        eprintln!("peer: {cause}");
        process::exit(1);
    }));
    let (only, sets): (Vec<&str>, Vec<&str>) = choices.iter().partition(|c| c.contains('/'));
    let mut best: Vec<(Row, &str)> = Vec::new();
    for &set in if sets.is_empty() { usual } else { &sets[..] } {
        let squashes = (set.ends_with("classic") || set.ends_with("multibit"))
            && (selects(&only, "u64/squash/latency") || selects(&only, "u64/squash/throughput"));
        let parts: &[&str] = if squashes { &["squashing"] } else { &[] };
        let mut bench = Bench {
            client: ClientKey::generate(keys::config(set, parts)?),
            set,
            only: &only,
            squashes,
            rows: Vec::new(),
        };
        time(&mut bench);
        for row in bench.rows {
            match best.iter_mut().find(|old| old.0.name == row.name) {
                None => best.push((row, set)),
                Some(old) if row.rate() > old.0.rate() => *old = (row, set),
                Some(_) => {}
            }
        }
    }
    for (row, set) in best {
        println!("{}", row.json(set));
    }
    Ok(())
}

fn selects(only: &[&str], name: &str) -> bool {
    only.is_empty() || only.iter().any(|text| name.contains(text))
}

/// Returns the median time of three runs or more, which take a second or more.
fn median(mut run: impl FnMut()) -> Duration {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || start.elapsed() < Duration::from_secs(1) {
        let start = Instant::now();
        run();
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}

const X: u64 = 0xbf58_476d_1ce4_e5b9;
const Y: u64 = 0x9e37_79b9_7f4a_7c15;
const AMOUNT: u64 = 37;

/// The encryptions of `X`, `Y`, `AMOUNT` and true, on a thread's device.
struct Operands {
    x: FheUint64,
    y: FheUint64,
    amount: FheUint64,
    flag: FheBool,
}

enum Answer {
    Flag(FheBool),
    Word(FheUint64),
    Words((FheUint64, FheUint64)),
    Squashed(SquashedNoiseFheUint),
}
use Answer::*;

/// The name of an operation, its code, and the numbers that it must give.
type Operation = (&'static str, fn(&Operands) -> Answer, &'static [u64]);

const OPERATIONS: [Operation; 11] = [
    ("and", |o| Word(&o.x & &o.y), &[X & Y]),
    ("add", |o| Word(&o.x + &o.y), &[X.wrapping_add(Y)]),
    ("eq", |o| Flag(FheEq::eq(&o.x, &o.y)), &[0]),
    ("lt", |o| Flag(FheOrd::lt(&o.x, &o.y)), &[0]),
    ("select", |o| Word(o.flag.if_then_else(&o.x, &o.y)), &[X]),
    ("min", |o| Word(FheMin::min(&o.x, &o.y)), &[Y]),
    ("shl", |o| Word(&o.x << &o.amount), &[X << AMOUNT]),
    ("mul", |o| Word(&o.x * &o.y), &[X.wrapping_mul(Y)]),
    ("divrem", |o| Words((&o.x).div_rem(&o.y)), &[X / Y, X % Y]),
    ("transfer", transfer, &[X - AMOUNT, Y + AMOUNT]),
    ("squash", squash, &[X]),
];

/// Both back ends multiply by a bool in one wave; that of CUDA has no `if_then_zero`.
fn transfer(o: &Operands) -> Answer {
    let moved = &o.amount * FheUint64::cast_from(FheOrd::ge(&o.x, &o.amount));
    Words((&o.x - &moved, &o.y + &moved))
}

fn squash(o: &Operands) -> Answer {
    Squashed(o.x.squash_noise().expect("the key has a squashing part"))
}

impl Bench<'_> {
    fn record(&mut self, name: String, count: usize, time: Duration) {
        let row = Row { name, count, time };
        eprintln!("{}", row.json(self.set));
        self.rows.push(row);
    }

    /// Returns the sizes of the waves of lookups that are to be timed.
    fn waves(&self) -> Vec<usize> {
        let wanted = |count: &usize| selects(self.only, &format!("lookup/{count}"));
        WAVES.into_iter().filter(wanted).collect()
    }

    fn time_wave(&mut self, count: usize, mut run: impl FnMut()) {
        run(); // plans the transforms, and fills the caches
        self.record(format!("lookup/{count}"), count, median(run));
    }

    /// Times the integer operations. A throughput is the best among the given
    /// numbers of callers, short of one whose calls would wait five seconds. On an H100
    /// that also leaves out 64 multiplications under the multi-bit key, which overfill it.
    fn time_operations(&mut self, install: Install, crowds: &[usize]) {
        for op in OPERATIONS {
            if op.0 == "squash" && !self.squashes {
                continue;
            }
            let name = format!("u64/{}/latency", op.0);
            if selects(self.only, &name) {
                let times = self.with_callers(1, install, op, &|call| median(call));
                self.record(name, 1, times[0]);
            }
            let name = format!("u64/{}/throughput", op.0);
            for &callers in crowds.iter().filter(|_| selects(self.only, &name)) {
                let fewer = self.rows.last().filter(|row| row.name == name);
                if fewer.is_some_and(|row| callers as f64 > 5.0 * row.rate()) {
                    break;
                }
                let (count, time) = self.throughput(callers, install, op);
                self.record(name.clone(), count, time);
            }
        }
    }

    /// Has each caller start calls for 1.5 s. It returns their number, and the
    /// time until the last one ended.
    fn throughput(&self, callers: usize, install: Install, op: Operation) -> (usize, Duration) {
        let count = AtomicUsize::new(0);
        let times = self.with_callers(callers, install, op, &|call| {
            let start = Instant::now();
            while start.elapsed() < Duration::from_millis(1500) {
                call();
                count.fetch_add(1, Ordering::Relaxed);
            }
            start.elapsed()
        });
        let longest = times.into_iter().max().unwrap_or_default();
        (count.into_inner(), longest)
    }

    /// Runs `time` on so many threads at once. Each has first moved its operands to
    /// the device, and made one call, whose answer it has checked.
    fn with_callers(
        &self,
        callers: usize,
        install: Install,
        (name, op, want): Operation,
        time: &(dyn Fn(&dyn Fn()) -> Duration + Sync),
    ) -> Vec<Duration> {
        let (client, barrier) = (&self.client, Barrier::new(callers));
        let caller = || {
            install();
            let word = |clear: u64| {
                let mut value = FheUint64::encrypt(clear, client);
                value.move_to_current_device();
                value
            };
            let (x, y, amount) = (word(X), word(Y), word(AMOUNT));
            let mut flag = FheBool::encrypt(true, client);
            flag.move_to_current_device();
            let operands = Operands { x, y, amount, flag };
            let got: Vec<u64> = match op(&operands) {
                Flag(a) => vec![u64::from(a.decrypt(client))],
                Word(a) => vec![a.decrypt(client)],
                Words((a, b)) => vec![a.decrypt(client), b.decrypt(client)],
                Squashed(a) => vec![a.decrypt(client)],
            };
            assert_eq!(got, want, "the answer of {name}");
            barrier.wait();
            // The CPU and the CUDA back ends both return once the answer is complete.
            time(&|| drop(black_box(op(&operands))))
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..callers).map(|_| scope.spawn(caller)).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|time| time.expect("no caller panics")).collect()
        })
    }
}

const CPU_SETS: [&str; 6] = [
    "classic",
    "multibit",
    "gaussian",
    "ks32",
    "cpu-group-3",
    "cpu-group-4",
];

fn cpu(bench: &mut Bench) {
    let server = ServerKey::new(&bench.client);
    let integers: &tfhe::integer::ServerKey = server.as_ref();
    let blocks: &tfhe::shortint::ServerKey = integers.as_ref();
    let table = blocks.generate_lookup_table(|x| (x * x + 1) % 4);
    let input = AsRef::<tfhe::integer::ClientKey>::as_ref(&bench.client).encrypt_one_block(2);

    let cores = thread::available_parallelism().map_or(1, usize::from);
    for count in bench.waves() {
        bench.time_wave(count, || {
            let next = AtomicUsize::new(0);
            thread::scope(|scope| {
                for _ in 0..cores.min(count) {
                    scope.spawn(|| {
                        while next.fetch_add(1, Ordering::Relaxed) < count {
                            let _ = black_box(blocks.apply_lookup_table(&input, &table));
                        }
                    });
                }
            });
        });
    }
    bench.time_operations(&|| tfhe::set_server_key(server.clone()), &[cores]);
}

#[cfg(feature = "gpu")]
fn gpu(bench: &mut Bench) {
    use tfhe::core_crypto::gpu::CudaStreams;
    use tfhe::integer::gpu::ciphertext::{CudaIntegerRadixCiphertext, CudaUnsignedRadixCiphertext};
    use tfhe::{CompressedServerKey, GpuIndex};

    let client = bench.client.clone();
    if !bench.waves().is_empty() {
        let integers: &tfhe::integer::ClientKey = client.as_ref();
        let streams = CudaStreams::new_single_gpu(GpuIndex::new(0));
        let server = tfhe::integer::gpu::CudaServerKey::new(integers, &streams);
        // The plain lookup is not public, so this is the many-table one with one table.
        let table = server.generate_many_lookup_table(&[&|x: u64| (x * x + 1) % 4]);
        for count in bench.waves() {
            let input = integers.encrypt_radix(2u64, count);
            let input = CudaUnsignedRadixCiphertext::from_radix_ciphertext(&input, &streams);
            bench.time_wave(count, || {
                black_box(server.apply_many_lookup_table(input.as_ref(), &table, &streams));
                streams.synchronize();
            });
        }
    }
    // A clone shares the key on the card, and has a stream of its own.
    let key = CompressedServerKey::new(&client).decompress_to_specific_gpu(GpuIndex::new(0));
    bench.time_operations(&|| tfhe::set_server_key(key.clone()), &[4, 16, 64]);
}
