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
// A launch may run only some of the steps, as the accumulators lie in the scratch memory.
#pragma once
#include "double.cuh"
#include "rotation.cuh"
#include "sync.cuh"

namespace squash {

using u128 = unsigned __int128;

constexpr int Threads = Points / 4, Warps = Threads / 32;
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

// cell returns where point j lies in shared memory, so that no pass has a bank conflict.
INLINE int cell(int j) { return j ^ (j >> 3 & 3) ^ (j >> 2 & 4); }

template <Direction D>
INLINE void butterfly(Complex &a, Complex &b, Complex w) {
  if (D == Forward) {
    const Complex wb = b * w;
    b = (a + -wb).normal(), a = (a + wb).normal();
  } else {
    const Complex difference = a + -b;
    a = (a + b).normal(), b = (difference * Complex{w.re, -w.im}).normal();
  }
}

// A Pass is two stages, on four points that lie a stride apart. With a stride under 32,
// a warp keeps to its own 128 points.
struct Pass {
  int strideLog;

  INLINE int point(int i) const { return threadIdx.x + 3 * (threadIdx.x >> strideLog << strideLog) + (i << strideLog); }
  INLINE void load(Complex (&v)[4], const DoublePoly &work) const {
    UNROLL for (int i = 0; i < 4; i++) v[i] = work.at(cell(point(i)));
  }
  INLINE void store(const Complex (&v)[4], DoublePoly &work) const {
    UNROLL for (int i = 0; i < 4; i++) work.set(cell(point(i)), v[i]);
  }

  template <Direction D>
  INLINE void run(Complex (&v)[4], const DoublePoly &twiddle) const {
    const int node = (Threads + threadIdx.x) >> strideLog;
    UNROLL for (int stage = 0; stage < 2; stage++) {
      UNROLL for (int i = 0; i < 2; i++) {
        if ((stage == 0) == (D == Forward))
          butterfly<D>(v[i], v[i + 2], twiddle.at(node));
        else
          butterfly<D>(v[2 * i], v[2 * i + 1], twiddle.at(2 * node + i));
      }
    }
  }
};

// TopPass is the strideLog of the pass next to the coefficients. There a thread owns every 256th point.
constexpr int TopPass = 8;

// ownPoint returns one of a thread's four points among its warp's 128, for copies of a spectrum.
INLINE int ownPoint(int i) { return threadIdx.x / 32 * 128 + 32 * i + threadIdx.x % 32; }

// forwardTransform takes the points of the top pass in v.
INLINE void forwardTransform(DoublePoly &spectrum, Complex (&v)[4], DoublePoly &work, const DoublePoly &twiddle) {
#pragma unroll 1
  for (Pass pass{TopPass};;) {
    pass.run<Forward>(v, twiddle);
    if (pass.strideLog == TopPass) __syncthreads();  // the last job has left the shared memory
    pass.store(v, work);
    if (pass.strideLog > 5) __syncthreads();
    __syncwarp();
    if ((pass.strideLog -= 2) < 0) break;
    pass.load(v, work);
  }
  UNROLL for (int i = 0; i < 4; i++) spectrum.set(ownPoint(i), work.at(cell(ownPoint(i))));
}

// inverseTransform leaves the points of the top pass in v.
INLINE void inverseTransform(Complex (&v)[4], const DoublePoly &spectrum, DoublePoly &work, const DoublePoly &twiddle) {
  UNROLL for (int i = 0; i < 4; i++) v[i] = spectrum.at(ownPoint(i));
  __syncthreads();  // the last job has left the shared memory
  UNROLL for (int i = 0; i < 4; i++) work.set(cell(ownPoint(i)), v[i]);
#pragma unroll 1
  for (Pass pass{0};; pass.strideLog += 2) {
    if (pass.strideLog > 5) __syncthreads();
    __syncwarp();
    pass.load(v, work);
    pass.run<Inverse>(v, twiddle);
    if (pass.strideLog == TopPass) break;
    pass.store(v, work);
  }
}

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

  INLINE void forward(int step, int ct, int p, int level) const {
    const Accumulator &acc = accumulator(ct);
    const int lowest = 128 - args.baseLog * args.levels;
    u128 offset = 0;
    for (int i = 0; i <= args.levels; i++) offset += u128(1) << (lowest + i * args.baseLog - 1);
    const auto digit = [&](int j) {
      const u128 x = Classic ? acc.turned(p, j, switchWord(args.input(ct)[step])) - acc.words[p][j] : acc.words[p][j];
      const int field = u32((x + offset) >> (lowest + level * args.baseLog)) & ((1 << args.baseLog) - 1);
      return Double{double(field - (1 << (args.baseLog - 1))), 0};
    };
    Complex v[4];
    UNROLL for (int i = 0; i < 4; i++) v[i] = {digit(threadIdx.x + i * Threads), digit(Points + threadIdx.x + i * Threads)};
    forwardTransform(digits(ct, p * args.levels + level), v, work, constants().twiddle);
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
    inverseTransform(v, product(ct, p), work, constants().twiddle);
    u128 *const words = accumulator(ct).words[p] + threadIdx.x;
    const auto add = [&](int j, Double y) { words[j] = (Classic ? words[j] : 0) + torus(y.hi) + torus(y.lo); };
    UNROLL for (int i = 0; i < 4; i++) add(i * Threads, v[i].re), add(Points + i * Threads, v[i].im);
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

}  // namespace squash

extern "C" __global__ __launch_bounds__(squash::Threads, 2) void squashClassic(const __grid_constant__ RotateArgs args) { squash::run<true>(args); }

extern "C" __global__ __launch_bounds__(squash::Threads, 2) void squashMultiBit(const __grid_constant__ RotateArgs args) { squash::run<false>(args); }
