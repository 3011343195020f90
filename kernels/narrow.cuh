// The narrow schedule of the blind rotation: the shortest time for up to 128
// ciphertexts, one to a multiprocessor.
//
// Bundles do not depend on the accumulator, and are cheapest to build for many
// ciphertexts at once. So a block has two jobs that run side by side. It builds
// a few frequencies of everybody's bundles, some steps ahead, into a ring that
// stays in L2; and it rotates one ciphertext with bundles from that ring.
//
//   4 rotor warps    own the accumulator; a thread owns 16 points of it
//   builder warps    each own a quad of the key, and walk over the tiles
//   a fetcher warp   copies the block's bundle from the ring to shared memory
//   a gate warp      holds the builders until their place in the ring is free
//   a herald warp    tells the other blocks what the builders have finished
//
// The last three do all the waiting on other blocks. Blocks wait for each other,
// so the launch must be cooperative.
#pragma once
#include "bundle.cuh"
#include "sync.cuh"

namespace narrow {

#ifndef BUILDERS
#define BUILDERS 4
#endif
#ifndef STAGES
#define STAGES 2
#endif
constexpr int MaxCount = 128;
constexpr int Rotors = 128, BuilderWarps = BUILDERS, Builders = 32 * BuilderWarps;
constexpr int Threads = Rotors + Builders + 3 * 32;
constexpr int BundleEntries = 4 * Points;

// Point n of polynomial p is exchanged at p·PolyStride + n + n/64. With this
// padding no pass has a bank conflict.
constexpr int RowStride = 65, PolyStride = 16 * RowStride + 4;

template <Path P>
struct Shared;

template <>
struct Shared<Hopper> {
  using Copier = BulkCopier;
  static constexpr int Stages = STAGES;
  double2 bundle[Stages][BundleEntries];
  double2 exchange[2 * PolyStride];
  uint4 group[MaxCount];
  u64 copier[2];
#ifdef FULLROOT
  double2 root[4 * Points];
#else
  double2 root[Points];
#endif
};

// This must fit the 99 KB that consumer cards give a block, so the builders read
// the roots through L1.
template <>
struct Shared<Portable> {
  using Copier = LaneCopier;
  static constexpr int Stages = 1;
  double2 bundle[Stages][BundleEntries];
  double2 exchange[2 * PolyStride];
  uint4 group[MaxCount];
  u64 copier[2];
};

INLINE Barrier exchanged() { return {1, Rotors}; }
INLINE Barrier mayBuild() { return {2, Builders + 32}; }
INLINE Barrier built() { return {3, Builders + 32}; }
INLINE Barrier filled(int stage) { return {4 + stage, Rotors + 32}; }
INLINE Barrier emptied(int stage) { return {6 + stage, Rotors + 32}; }

// A Cursor is a step's place in the ring. Each place has two counters that only
// grow, a cache line apart: the blocks that have built into it, and those that
// have fetched from it.
struct Cursor {
  int place = 0, lap = 0;

  INLINE void advance(const RotateArgs &args) {
    if (++place == args.depth) place = 0, lap++;
  }
  INLINE double2 *bundle(const RotateArgs &args, int ct) const { return args.ring + (place * args.count + ct) * BundleEntries; }
  INLINE u32 *builds(const RotateArgs &args) const { return args.counters + place * 64; }
  INLINE u32 *fetches(const RotateArgs &args) const { return builds(args) + 32; }
};

// In the Fourier domain a rotor thread owns two quads of both polynomials.
INLINE int ownedQuad(int thread, int half) { return thread / 32 * 64 + thread % 4 * 16 + half * 8 + thread % 32 / 4; }

// bundleIndex places an entry where its owner reads it without a bank conflict.
// The frequencies of a quad lie FrequencyStride apart.
constexpr int FrequencyStride = 4 * Rotors;
INLINE int bundleIndex(int thread, int half, int entry) { return half * 4 * FrequencyStride + thread * 4 + (entry ^ thread / 2 % 4); }

INLINE int bundleIndex(int quad, int entry) { return bundleIndex(quad / 64 * 32 + quad % 8 * 4 + quad / 16 % 4, quad / 8 % 2, entry); }

template <int Count, int Stride>
INLINE void store(double2 *dst, const double2 *v) {
  UNROLL for (int i = 0; i < Count; i++) dst[i * Stride] = v[i];
}

template <int Count, int Stride>
INLINE void load(double2 *v, const double2 *src) {
  UNROLL for (int i = 0; i < Count; i++) v[i] = src[i * Stride];
}

// rotate runs the steps. A transform is three passes, of 4, 4 and 2 stages.
// After the first, a warp owns a quarter of both polynomials, so only one
// exchange each way involves the other warps.
template <Path P>
INLINE void rotate(const RotateArgs &args, Shared<P> &shared) {
  const int thread = threadIdx.x, lane = thread % 32, ct = blockIdx.x;
  const int poly = thread / 64, row = thread / 32 * 4 + lane / 8;
  double2 *const top = shared.exchange + poly * PolyStride + thread % 64;
  double2 *const middle = shared.exchange + lane / 4 % 2 * PolyStride + row * RowStride + lane % 4;
  double2 *const bottom = shared.exchange + 4 * ownedQuad(thread, 0) + ownedQuad(thread, 0) / 16;

  double2 middleTwiddles[8], bottomTwiddles[2][2];
  UNROLL for (int i = 0; i < 8; i++) middleTwiddles[i] = args.constants->twiddle[subtreeNode(16 + row, i)];
  UNROLL for (int i = 0; i < 4; i++)
    bottomTwiddles[i / 2][i % 2] = args.constants->twiddle[subtreeNode(Quads + ownedQuad(thread, i / 2), i % 2)];

  double2 v[16];
  start(v, args, ct, poly, thread % 64);
#pragma unroll 1
  for (int step = 0;; step++) {
#ifdef NOROT
    filled(step % Shared<P>::Stages).sync();
    if (step + Shared<P>::Stages < args.steps) emptied(step % Shared<P>::Stages).arrive();
    if (step + 1 == args.steps) break;
    continue;
#endif
    pass<Forward, 4>(v, args.top);
    store<16, RowStride>(top, v);
    exchanged().sync();
    load<16, 4>(v, middle);
    pass<Forward, 4>(v, middleTwiddles);
    store<16, 4>(middle, v);

    const int stage = step % Shared<P>::Stages;
    filled(stage).sync();
    UNROLL for (int half = 0; half < 2; half++) {
      double2 z[2][4];
      UNROLL for (int p = 0; p < 2; p++) {
        load<4, 1>(z[p], bottom + p * PolyStride + half * 32);
        pass<Forward, 2>(z[p], bottomTwiddles[half]);
      }
      UNROLL for (int f = 0; f < 4; f++) {
        double2 terms[4];
        UNROLL for (int entry = 0; entry < 4; entry++)
          terms[entry] = multiply(shared.bundle[stage][bundleIndex(thread, half, entry) + f * FrequencyStride], z[entry / 2][f]);
        UNROLL for (int p = 0; p < 2; p++) v[half * 8 + p * 4 + f] = add(terms[p], terms[2 + p]);
      }
    }
    if (step + Shared<P>::Stages < args.steps) emptied(stage).arrive();
    UNROLL for (int i = 0; i < 4; i++) {
      pass<Inverse, 2>(v + 4 * i, bottomTwiddles[i / 2]);
      store<4, 1>(bottom + i % 2 * PolyStride + i / 2 * 32, v + 4 * i);
    }

    __syncwarp();
    load<16, 4>(v, middle);
    pass<Inverse, 4>(v, middleTwiddles);
    store<16, 4>(middle, v);
    exchanged().sync();
    load<16, RowStride>(v, top);
    pass<Inverse, 4>(v, args.top);
    if (step + 1 == args.steps) break;
    digits(v);
  }
  extract(v, args, ct, poly, thread % 64);
}

template <Path P>
INLINE void fetch(const RotateArgs &args, Shared<P> &shared) {
  const int buildingBlocks = (Quads + args.quadsPerBlock - 1) / args.quadsPerBlock;
  typename Shared<P>::Copier copier(shared.copier);
  Cursor cursor;
  for (int step = 0; step < args.steps; step++, cursor.advance(args)) {
    const int stage = step % Shared<P>::Stages;
    await(cursor.builds(args), (cursor.lap + 1) * buildingBlocks);
    if (step >= Shared<P>::Stages) emptied(stage).sync();
    copier.copy(shared.bundle[stage], cursor.bundle(args, blockIdx.x), BundleEntries);
    filled(stage).arrive();
    acknowledge(cursor.fetches(args));
  }
}

// build makes the block's quads of every bundle. With fewer quads than warps,
// the warps that share a quad deal out the tiles.
template <Path P>
INLINE void build(const RotateArgs &args, Shared<P> &shared, int firstQuad) {
  const int thread = threadIdx.x - Rotors, lane = thread % 32;
  const int sharers = max(1, BuilderWarps / args.quadsPerBlock), quadStride = BuilderWarps / sharers;
  const int begin = firstQuad + thread / 32 / sharers, end = min(firstQuad + args.quadsPerBlock, Quads);
  const int firstCt = thread / 32 % sharers * Tile;

  const double2 *root = args.constants->root;
  if constexpr (P == Hopper) {
#ifdef FULLROOT
    for (int i = thread; i < 4 * Points; i += Builders) shared.root[i] = timesPowerOfI(root[i % Points], i / Points);
#else
    for (int i = thread; i < Points; i += Builders) shared.root[i] = root[i];
#endif
    root = shared.root;
  }

  // The key and the mask words are loaded one turn before they are needed.
  KeyFragment key[4];
  u32 exponent;
  const auto loadQuad = [&](int step, int quad) {
    UNROLL for (int f = 0; f < 4; f++) key[f] = loadKey(keyQuad(args, step, quad), f);
    exponent = __ldg(args.constants->exponent + 4 * quad);
  };
  loadQuad(0, min(begin, Quads - 1));
  const int ownCt = min(thread, args.count - 1);
  uint4 group = args.group(ownCt, 0);

  Cursor cursor;
  for (int step = 0; step < args.steps; step++, cursor.advance(args)) {
    const int next = min(step + 1, args.steps - 1);
    if (thread < MaxCount) shared.group[thread] = group;
    group = args.group(ownCt, next);
    mayBuild().sync();
    for (int quad = begin; quad < end; quad += quadStride) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(keyQuad(args, next, quad) + lane * 7));
      double2 *dst = cursor.bundle(args, lane / 4) + bundleIndex(quad, lane % 4);
#ifdef UNR
#pragma unroll 2
#else
#pragma unroll 1
#endif
      for (int ct = firstCt; ct < args.count; ct += sharers * Tile) {
        const Degrees degrees(shared.group[ct + lane / 4]);
        Monomials monomials(root, degrees, exponent);
        UNROLL for (int f = 0; f < 4; f++) {
          const double2 entry = bundleEntry<P>(monomials, key[f]);
#ifdef NOSTORE
          if (entry.x == 1.2345)
#endif
          if (ct + lane / 4 < args.count) __stcg(dst + ct * BundleEntries + f * FrequencyStride, entry);
          monomials.advance(degrees, f);
        }
      }
      const bool more = quad + quadStride < end;
      loadQuad(more ? step : next, more ? quad + quadStride : begin);
    }
    built().sync();
  }
}

INLINE void gate(const RotateArgs &args) {
  Cursor cursor;
  for (int step = 0; step < args.steps; step++, cursor.advance(args)) {
    await(cursor.fetches(args), cursor.lap * args.count);
    mayBuild().sync();
  }
}

INLINE void herald(const RotateArgs &args) {
  Cursor cursor;
  for (int step = 0; step < args.steps; step++, cursor.advance(args)) {
    built().sync();
    publish(cursor.builds(args));
  }
}

template <Path P>
INLINE void run(const RotateArgs &args) {
  extern __shared__ __align__(128) u8 memory[];
  auto &shared = *reinterpret_cast<Shared<P> *>(memory);
  const int firstQuad = (int(blockIdx.x) - args.firstProducer) * args.quadsPerBlock;
  const bool rotates = blockIdx.x < args.count, builds = firstQuad >= 0 && firstQuad < Quads;

  // The shuffle shows the compiler that a warp takes one branch.
  const int role = __shfl_sync(~0u, int(threadIdx.x) / 32, 0) - Rotors / 32;
  if (role < 0) {
    if (rotates) rotate(args, shared);
  } else if (role < BuilderWarps) {
    if (builds) build(args, shared, firstQuad);
  } else if (role == BuilderWarps) {
    if (rotates) fetch(args, shared);
  } else if (builds) {
    role == BuilderWarps + 1 ? gate(args) : herald(args);
  }
}

}  // namespace narrow

extern "C" __global__ __launch_bounds__(narrow::Threads, 1) void rotateNarrowPortable(const __grid_constant__ RotateArgs args) {
  narrow::run<Portable>(args);
}

extern "C" __global__ __launch_bounds__(narrow::Threads, 1) void rotateNarrow(const __grid_constant__ RotateArgs args) {
#if __CUDA_ARCH__ >= 900
  narrow::run<Hopper>(args);
#else
  __trap();
#endif
}
