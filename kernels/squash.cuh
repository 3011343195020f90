// The blind rotation modulo 2^128, for classic and multi-bit keys, on any card.
// internal/scheme/squash.go defines it.
//
// The whole card works on a batch of ciphertexts, and a step has three phases with a
// barrier of all blocks after each. So the launch must be cooperative.
//
//   forward   a block owns the digits of one polynomial at one level, and a thread four points in each pass
//   product   a warp owns a quad of one polynomial of a tile's results, and a thread one frequency of one of them
//   inverse   a block owns one polynomial of a result
//
// A complex multiply-add is 48 operations, beside which the trips through L2 cost little.
// But the spectra of a large classic batch would leave L2. So in squashSolo a block owns a whole
// ciphertext, and a thread keeps four frequencies of its product in registers.
//
// A launch may run only some of the steps, as the accumulators lie in the scratch memory.
#pragma once
#include "doubletransform.cuh"
#include "rotation.cuh"
#include "sync.cuh"

namespace squash {

using u128 = unsigned __int128;

constexpr int Warps = Threads / 32;
constexpr int Polys = 3;
constexpr int BlockNumbers = 2 * N + 1;

// These take the place of Constants at the start of the key.
struct Constants {
  Complex root[N];  // the first quadrant of the powers of ω = exp(iπ/2N)
  DoublePoly twiddle;
};

// A KeyQuad is what a warp needs of one row of a multi-bit key: for each matrix, the real
// parts of a quad and then the imaginary ones.
using KeyQuad = Double[2 * Pairs][2][4];

union Shared {
  DoublePoly work;
  KeyQuad keys[Warps][2];  // the row that a warp multiplies, and the next
};

struct Row {
  DoublePoly column[Polys];
};

struct Accumulator {
  u128 words[Polys][N];

  // turned returns coefficient j of X^degree times polynomial p.
  INLINE u128 turned(int p, int j, u32 degree) const {
    const u32 from = j - degree;
    return from & N ? -words[p][from % N] : words[p][from % N];
  }
};

INLINE u128 torus(double y) {
  y = (y - rint(y)) * 0x1p62;
  const double top = rint(y);
  return (u128(__double2ll_rn(top)) << 66) + (u128(__double2ll_rn((y - top) * 0x1p62)) << 4);
}

// A Batch is the ciphertexts of a launch. The scratch memory has their accumulators,
// then their products, and then the spectra of their digits.
template <bool Classic>
class Batch {
  static constexpr int Matrices = Classic ? 1 : 2 * Pairs;

  const RotateArgs &args;
  DoublePoly &work;
  KeyQuad (*keys)[2];

  INLINE const Constants &constants() const { return *reinterpret_cast<const Constants *>(args.constants); }
  INLINE int rows() const { return args.levels * Polys; }
  INLINE Accumulator &accumulator(int ct) const { return static_cast<Accumulator *>(args.scratch)[ct]; }
  INLINE DoublePoly &product(int ct, int p) const { return reinterpret_cast<Row *>(&accumulator(args.count))[ct].column[p]; }
  INLINE DoublePoly &digits(int ct, int row) const { return (&product(args.count, 0))[ct * rows() + row]; }

  INLINE Complex root(u32 e) const {
    const Complex w = constants().root[e % N], turned = e & N ? Complex{-w.im, w.re} : w;
    return e & 2 * N ? -turned : turned;
  }

 public:
  INLINE Batch(const RotateArgs &args, Shared &shared) : args(args), work(shared.work), keys(shared.keys) {}

  INLINE void start(int ct) const {
    const int turn = Classic ? centredBody(args.input(ct), args.steps) : Groups(args.input(ct), args.steps).body;
    for (int i = threadIdx.x; i < Polys * N; i += Threads) accumulator(ct).words[i / N][i % N] = u128(turned(args, ct, i / N == Polys - 1, i % N, turn)) << 64;
  }

  // transformDigits sets v to the thread's share of the spectrum of one level of polynomial p.
  INLINE void transformDigits(Complex (&v)[4], int step, int ct, int p, int level) const {
    const Accumulator &acc = accumulator(ct);
    const int lowest = 128 - args.baseLog * args.levels;
    u128 offset = 0;
    for (int i = 0; i <= args.levels; i++) offset += u128(1) << (lowest + i * args.baseLog - 1);
    const auto digit = [&](int j) {
      const u128 x = Classic ? acc.turned(p, j, switchWord(args.input(ct)[step])) - acc.words[p][j] : acc.words[p][j];
      const int field = u32((x + offset) >> (lowest + level * args.baseLog)) & ((1 << args.baseLog) - 1);
      return Double{double(field - (1 << (args.baseLog - 1))), 0};
    };
    UNROLL for (int i = 0; i < 4; i++) v[i] = {digit(threadIdx.x + i * Threads), digit(Points + threadIdx.x + i * Threads)};
    forwardTransform(v, work, constants().twiddle);
  }

  // accumulate ends a step of polynomial p, given the thread's share of the spectrum of its product.
  INLINE void accumulate(Complex (&v)[4], int ct, int p) const {
    inverseTransform(v, work, constants().twiddle);
    u128 *const words = accumulator(ct).words[p] + threadIdx.x;
    const auto add = [&](int j, Double y) { words[j] = (Classic ? words[j] : 0) + torus(y.hi) + torus(y.lo); };
    UNROLL for (int i = 0; i < 4; i++) add(i * Threads, v[i].re), add(Points + i * Threads, v[i].im);
  }

  INLINE void forward(int step, int ct, int p, int level) const {
    Complex v[4];
    transformDigits(v, step, ct, p, level);
    UNROLL for (int i = 0; i < 4; i++) digits(ct, p * args.levels + level).set(ownPoint(i), v[i]);
  }

  // multiply sums over the rows of the bundle, in the order of their digits. The last
  // tile is filled up with copies of the last ciphertext.
  INLINE void multiply(int step, int tile, int quad, int column) const {
    const int lane = threadIdx.x % 32, f = 4 * quad + lane % 4, ct = min(tile * Tile + lane / 4, args.count - 1);

    // The key has its rows by level, and the digits go by polynomial.
    int stored = 0;
    const auto nextRow = [&] {
      const Row *const row = reinterpret_cast<const Row *>(args.key) + u64(step * rows() + stored) * Matrices;
      stored += stored + Polys < rows() ? Polys : Polys + 1 - rows();
      return row;
    };
    Complex sum = {};
    if constexpr (Classic) {
#pragma unroll 9  // all the rows of the classic set, so that their loads overlap
      for (int row = 0; row < rows(); row++) sum = (sum + nextRow()->column[column].at(f).normal() * digits(ct, row).at(f)).normal();
    } else {
      // The monomials leave no registers to load the key ahead, so it goes through shared memory.
      KeyQuad(&staged)[2] = keys[threadIdx.x / 32];
      const auto stage = [&](int row) {
        const Row *const matrices = nextRow() + lane / 8;
        UNROLL for (int i = 0; i < Matrices; i += 4)
          startCopy(&staged[row % 2][i][0][0] + lane, &matrices[i].column[column].values[lane / 4 % 2 * Points + f]);
      };
      __syncwarp();
      stage(0);
      const Group group(args.group(ct, step));
      const u32 exponent = 1 + 4 * (__brev(f) >> 22);
      Complex monomials[Pairs];
      UNROLL for (int pair = 0; pair < Pairs; pair++) monomials[pair] = root(group.degree(pair) * exponent);
#pragma unroll 1
      for (int row = 0; row < rows(); row++) {
        finishCopies();
        if (row + 1 < rows()) stage(row + 1);
        Complex entry = {};
        UNROLL for (int i = 0; i < Matrices; i++) {
          const Complex k = {staged[row % 2][i][0][lane % 4], staged[row % 2][i][1][lane % 4]};
          entry = entry + k * (i % 2 ? monomials[i / 2].im : monomials[i / 2].re);
        }
        sum = (sum + entry.normal() * digits(ct, row).at(f)).normal();
      }
      if (group.odd) sum = (sum * root(exponent)).normal();
    }
    if (ct == tile * Tile + lane / 4) product(ct, column).set(f, sum);
  }

  INLINE void inverse(int ct, int p) const {
    Complex v[4];
    UNROLL for (int i = 0; i < 4; i++) v[i] = product(ct, p).at(ownPoint(i));
    accumulate(v, ct, p);
  }

  // stepSolo runs all three phases of a classic step in the calling block.
  INLINE void stepSolo(int step, int ct) const {
    Complex sums[Polys][4] = {};
#pragma unroll 1
    for (int row = 0; row < rows(); row++) {
      const int p = row / args.levels, level = row % args.levels;
      const Row &key = reinterpret_cast<const Row *>(args.key)[step * rows() + level * Polys + p];
      Complex v[4];
      transformDigits(v, step, ct, p, level);
      UNROLL for (int i = 0; i < 4; i++) {
        UNROLL for (int column = 0; column < Polys; column++) sums[column][i] = (sums[column][i] + key.column[column].at(ownPoint(i)).normal() * v[i]).normal();
      }
    }
    UNROLL for (int p = 0; p < Polys; p++) accumulate(sums[p], ct, p);
  }

  INLINE void extract(int ct) const {
    const Rotation rotation = args.rotations[ct];
    for (u32 o = 0; o < rotation.count; o++) {
      const Output output = args.outputs[rotation.first + o];
      u64 *const block = args.dst + u64(output.slot) * 2 * BlockNumbers;
      for (int i = threadIdx.x; i < BlockNumbers; i += Threads) {
        const u128 x = accumulator(ct).turned(i / N, output.box * BoxWidth, i % N);
        block[2 * i] = x, block[2 * i + 1] = u64(x >> 64) + (i == 2 * N ? output.offset : 0);
      }
    }
  }
};

// eachJob deals jobs out to the blocks.
template <class Job>
INLINE void eachJob(int jobs, Job job) {
#pragma unroll 1
  for (int i = blockIdx.x; i < jobs; i += gridDim.x) job(i);
}

template <bool Classic>
INLINE void run(const RotateArgs &args) {
  extern __shared__ __align__(128) u8 memory[];
  Batch<Classic> batch(args, *reinterpret_cast<Shared *>(memory));
  if (args.begin == 0) eachJob(args.count, [&](int ct) { batch.start(ct); });
  syncGrid();

#pragma unroll 1
  for (int step = args.begin; step < args.end; step++) {
    eachJob(args.count * Polys * args.levels, [&](int i) { batch.forward(step, i / args.levels / Polys, i / args.levels % Polys, i % args.levels); });
    syncGrid();

    // Each block takes an equal run of jobs, in which neighbours share their digits or their key.
    const int tiles = (args.count + Tile - 1) / Tile, jobs = Quads * tiles * Polys;
#pragma unroll 1
    for (int i = jobs * blockIdx.x / gridDim.x + warpNumber(); i < jobs * (blockIdx.x + 1) / gridDim.x; i += Warps)
      batch.multiply(step, i / Polys % tiles, i / Polys / tiles, i % Polys);
    syncGrid();

    eachJob(args.count * Polys, [&](int i) { batch.inverse(i / Polys, i % Polys); });
    syncGrid();
  }
  if (args.end == args.steps) eachJob(args.count, [&](int ct) { batch.extract(ct); });
}

INLINE void runSolo(const RotateArgs &args) {
  extern __shared__ __align__(128) u8 memory[];
  const Batch<true> batch(args, *reinterpret_cast<Shared *>(memory));
  if (args.begin == 0) batch.start(blockIdx.x);
  __syncthreads();
#pragma unroll 1
  for (int step = args.begin; step < args.end; step++) {
    batch.stepSolo(step, blockIdx.x);
    __syncthreads();
  }
  if (args.end == args.steps) batch.extract(blockIdx.x);
}

}  // namespace squash

extern "C" __global__ __launch_bounds__(squash::Threads, 1) void squashSolo(const __grid_constant__ RotateArgs args) { squash::runSolo(args); }

extern "C" __global__ __launch_bounds__(squash::Threads, 2) void squashClassic(const __grid_constant__ RotateArgs args) { squash::run<true>(args); }

extern "C" __global__ __launch_bounds__(squash::Threads, 2) void squashMultiBit(const __grid_constant__ RotateArgs args) { squash::run<false>(args); }
