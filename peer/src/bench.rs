//! TFHE-rs's own speed. Each set at 2^-128 that suits the back end is timed,
//! and each benchmark is credited with the best.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use tfhe::prelude::*;
use tfhe::{ClientKey, ConfigBuilder, FheUint64, ServerKey};

use crate::{keys, Result};

/// The median time of one run, which does `count` things.
struct Row {
    name: String,
    count: usize,
    time: Duration,
}

impl Row {
    fn json(&self, set: &str) -> String {
        let (name, seconds) = (&self.name, self.time.as_secs_f64());
        let (ms, rate) = (1e3 * seconds, self.count as f64 / seconds);
        format!(
            r#"{{"name": "{name}", "ms": {ms:.3}, "per_second": {rate:.3}, "params": "{set}"}}"#
        )
    }
}

fn measure(name: String, count: usize, mut run: impl FnMut()) -> Row {
    run(); // plans the transforms, and fills the caches
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || start.elapsed() < Duration::from_secs(1) {
        let start = Instant::now();
        run();
        times.push(start.elapsed());
    }
    times.sort();
    Row {
        name,
        count,
        time: times[times.len() / 2],
    }
}

pub fn run(backend: &str, sets: &[&str]) -> Result<()> {
    let (time, usual): (fn(&ClientKey) -> Vec<Row>, &[&str]) = match backend {
        "cpu" => (
            cpu,
            &["classic", "gaussian", "ks32", "cpu-group-3", "cpu-group-4"],
        ),
        #[cfg(feature = "gpu")]
        "gpu" => (gpu, &["classic", "multibit"]),
        _ => return Err(format!("this build has no back end named {backend}").into()),
    };
    let mut best: Vec<(Row, &str)> = Vec::new();
    for &set in if sets.is_empty() { usual } else { sets } {
        let config = ConfigBuilder::with_custom_parameters(keys::parameters(set)?);
        let client = ClientKey::generate(config.use_dedicated_oprf_key(false));
        for (i, row) in time(&client).into_iter().enumerate() {
            eprintln!("{}", row.json(set));
            match best.get_mut(i) {
                None => best.push((row, set)),
                Some(old) if row.time < old.0.time => *old = (row, set),
                Some(_) => {}
            }
        }
    }
    for (row, set) in best {
        println!("{}", row.json(set));
    }
    Ok(())
}

/// Times integer operations with this thread's server key.
fn operations(client: &ClientKey) -> [Row; 3] {
    let mut x = FheUint64::encrypt(0x9e37_79b9_7f4a_7c15_u64, client);
    let mut y = FheUint64::encrypt(0xbf58_476d_1ce4_e5b9_u64, client);
    x.move_to_current_device();
    y.move_to_current_device();
    [
        measure("u64/add/latency".into(), 1, || black_box(&x + &y).wait()),
        measure("u64/lt/latency".into(), 1, || black_box(x.lt(&y)).wait()),
        measure("u64/mul/latency".into(), 1, || black_box(&x * &y).wait()),
    ]
}

fn cpu(client: &ClientKey) -> Vec<Row> {
    let server = ServerKey::new(client);
    let integers: &tfhe::integer::ServerKey = server.as_ref();
    let blocks: &tfhe::shortint::ServerKey = integers.as_ref();
    let table = blocks.generate_lookup_table(|x| (x * x + 1) % 4);
    let input = AsRef::<tfhe::integer::ClientKey>::as_ref(client).encrypt_one_block(2);

    let cores = thread::available_parallelism().map_or(1, usize::from);
    let wave = |count: usize| {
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
    };
    let mut rows =
        Vec::from([32, 128].map(|count| measure(format!("lookup/{count}"), count, || wave(count))));
    tfhe::set_server_key(server.clone());
    rows.extend(operations(client));
    rows
}

#[cfg(feature = "gpu")]
fn gpu(client: &ClientKey) -> Vec<Row> {
    use tfhe::core_crypto::gpu::CudaStreams;
    use tfhe::integer::gpu::ciphertext::{CudaIntegerRadixCiphertext, CudaUnsignedRadixCiphertext};
    use tfhe::{CompressedServerKey, GpuIndex};

    let integers: &tfhe::integer::ClientKey = client.as_ref();
    let streams = CudaStreams::new_single_gpu(GpuIndex::new(0));
    let server = tfhe::integer::gpu::CudaServerKey::new(integers, &streams);
    // The plain lookup is not public, so this is the many-table one with one table.
    let table = server.generate_many_lookup_table(&[&|x: u64| (x * x + 1) % 4]);
    let mut rows = Vec::from([1, 32, 128, 4096].map(|count| {
        let input = integers.encrypt_radix(2u64, count);
        let input = CudaUnsignedRadixCiphertext::from_radix_ciphertext(&input, &streams);
        measure(format!("lookup/{count}"), count, || {
            black_box(server.apply_many_lookup_table(input.as_ref(), &table, &streams));
            streams.synchronize();
        })
    }));
    let key = CompressedServerKey::new(client);
    tfhe::set_server_key(key.decompress_to_specific_gpu(GpuIndex::new(0)));
    rows.extend(operations(client));
    rows
}
