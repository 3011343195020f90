// The wide schedule of the blind rotation: the highest rate, for a thousand
// ciphertexts or more. It needs Hopper's 227 KB of shared memory.
//
// A block owns a tile of 8 ciphertexts for all the steps, and they never leave
// the multiprocessor. Only the key streams in, and all blocks read the same one
// from L2. A step has two phases:
//
//   transform   a warp owns a ciphertext, and a thread 32 points of one of its
//               polynomials at a time
//   product     a warp owns 128 frequencies of all 8 ciphertexts, and applies
//               each bundle entry as it comes out of the matrix instruction
//
// The 8 spectra take 256 KB. Three quarters lie in shared memory, and one is
// parked in registers; halfway through the product, that quarter changes places
// with one that is done.
#pragma once
#include "bundle.cuh"

namespace wide {

constexpr int Threads = 32 * Tile;
constexpr int Parked = 8, Rows = 32 - Parked;

// After a forward transform, lane l holds frequencies 32l to 32l+31, and stores
// number i in row i, at column l. The odd stride and the flipped bit keep both
// phases free of bank conflicts.
constexpr int PolyStride = Rows * 32 + 1;
INLINE int cell(int row, int column) { return row * 32 + (column ^ row % 2 * 4); }

struct Shared {
  double2 spectra[Tile][2][PolyStride];
  double2 root[Points];
  double2 twiddles[16][32];  // of the lower pass, by lane
};

// transpose swaps the roles of lane and register, through memory that the warp
// owns. It moves the real parts and then the imaginary ones, as both do not fit.
INLINE void transpose(double2 (&v)[32], double2 *scratch) {
  double *const square = reinterpret_cast<double *>(scratch);
  const int lane = threadIdx.x % 32;
  UNROLL for (int part = 0; part < 2; part++) {
    __syncwarp();
    UNROLL for (int i = 0; i < 32; i++) square[i * 33 + lane] = part ? v[i].y : v[i].x;
    __syncwarp();
    UNROLL for (int i = 0; i < 32; i++) (part ? v[i].y : v[i].x) = square[lane * 33 + i];
  }
  __syncwarp();
}

// transformPhase ends one step and begins the next: the inverse transform, the
// rounding to digits and the forward transform all happen in registers.
INLINE void transformPhase(const RotateArgs &args, Shared &shared, double2 (&parked)[2][Parked], int ct, int step) {
  const int lane = threadIdx.x % 32;
#pragma unroll 1
  for (int poly = 0; poly < 2; poly++) {
    double2 *const spectrum = shared.spectra[threadIdx.x / 32][poly];
    double2 v[32];
    if (step == 0) {
      start(v, args, min(ct, args.count - 1), poly, lane);
    } else {
      UNROLL for (int i = 0; i < 32; i++) v[i] = i < Parked ? parked[0][i % Parked] : spectrum[cell(i % Rows, lane)];
      pass<Inverse, 5, 32>(v, &shared.twiddles[0][lane]);
      transpose(v, spectrum);
      pass<Inverse, 5>(v, args.top);
    }
    // The two polynomials take turns at the front of the parked registers.
    UNROLL for (int i = 0; i < Parked; i++) parked[0][i] = parked[1][i];
    if (step == args.steps) {
      if (ct < args.count) extract(v, args, ct, poly, lane);
      UNROLL for (int i = 0; i < Parked; i++) parked[1][i] = {};
      continue;
    }
    digits(v);
    pass<Forward, 5>(v, args.top);
    transpose(v, spectrum);
    pass<Forward, 5, 32>(v, &shared.twiddles[0][lane]);
    UNROLL for (int i = 0; i < Rows; i++) spectrum[cell(i, lane)] = v[i];
    UNROLL for (int i = 0; i < Parked; i++) parked[1][i] = v[Rows + i];
  }
}

INLINE void swapParked(Shared &shared, double2 (&parked)[2][Parked]) {
  UNROLL for (int poly = 0; poly < 2; poly++) {
    UNROLL for (int i = 0; i < Parked; i++) {
      double2 &stored = shared.spectra[threadIdx.x / 32][poly][cell(i, threadIdx.x % 32)];
      const double2 done = stored;
      stored = parked[poly][i];
      parked[poly][i] = done;
    }
  }
}

// productPhase multiplies the spectra by the bundles of one step, in place. A
// warp takes four columns, and goes down them a band of four rows at a time. The
// key and the roots are loaded one quad before they are needed.
INLINE void productPhase(const RotateArgs &args, Shared &shared, double2 (&parked)[2][Parked], uint4 group, int step) {
  constexpr int Bands = 8;
  const int lane = threadIdx.x % 32, firstColumn = __shfl_sync(~0u, threadIdx.x / 32, 0) * 4;
  const int keyRow = lane / 2 % 2, keyColumn = lane % 2;
  const Degrees degrees(group);
  double2 *const spectra = shared.spectra[lane / 4][0];
  const double2 *const source[2] = {spectra + keyRow * PolyStride + cell(0, firstColumn), spectra + keyRow * PolyStride + cell(1, firstColumn)};
  double2 *const target = spectra + keyColumn * PolyStride + cell(keyRow, firstColumn);
  const double2 *const keys = keyQuad(args, step, firstColumn * Bands);
  KeyFragment key[4];
  UNROLL for (int f = 0; f < 4; f++) key[f] = loadKey(keys, f);
  u32 exponent = quadExponent(firstColumn * Bands);
  Roots roots(shared.root, degrees, exponent);
  __syncthreads();

#pragma unroll 1
  for (int band = 0; band < Bands; band++) {
    if (band % 4 == 2) __syncthreads();
    if (band == 2) swapParked(shared, parked);
    const int rows = band % (Rows / 4) * 4 * 32;
    UNROLL for (int column = 0; column < 4; column++) {
      const int next = column < 3 ? (column + 1) * Bands + band : (band + 1) % Bands;
      Monomials monomials(roots, degrees, exponent);
      exponent = quadExponent(firstColumn * Bands + next);
      roots = Roots(shared.root, degrees, exponent);

      double2 terms[4];
      UNROLL for (int f = 0; f < 4; f++) {
        terms[f] = multiply(bundleEntry<Hopper>(monomials, key[f]), source[f % 2][rows + f / 2 * 64 + column]);
        key[f] = loadKey(keys + next * 256, f);
        monomials.advance(degrees, f);
      }

      // The two key rows of a sum are in lanes two apart. Of each pair of
      // frequencies, one lane finishes the first and the other the second.
      __syncwarp();
      UNROLL for (int f = 0; f < 4; f += 2) {
        const double2 mine = keyRow ? terms[f + 1] : terms[f], theirs = keyRow ? terms[f] : terms[f + 1];
        target[rows + f * 32 + column] = add(mine, {__shfl_xor_sync(~0u, theirs.x, 2), __shfl_xor_sync(~0u, theirs.y, 2)});
      }
    }
  }
  __syncthreads();
}

INLINE void run(const RotateArgs &args) {
  extern __shared__ __align__(128) u8 memory[];
  auto &shared = *reinterpret_cast<Shared *>(memory);
  for (int i = threadIdx.x; i < Points; i += Threads) shared.root[i] = args.constants->root[i];
  for (int i = threadIdx.x; i < 16 * 32; i += Threads) shared.twiddles[i / 32][i % 32] = args.constants->twiddle[subtreeNode(32 + i % 32, i / 32)];
  __syncthreads();

  // The last tile is filled up with copies of the last ciphertext.
  const int firstCt = blockIdx.x * Tile, productCt = min(firstCt + int(threadIdx.x % 32 / 4), args.count - 1);
  double2 parked[2][Parked] = {};
#pragma unroll 1
  for (int step = 0;; step++) {
    const uint4 group = args.group(productCt, min(step, args.steps - 1));
    transformPhase(args, shared, parked, firstCt + threadIdx.x / 32, step);
    if (step == args.steps) break;
    productPhase(args, shared, parked, group, step);
  }
}

}  // namespace wide

extern "C" __global__ __launch_bounds__(wide::Threads, 1) void rotateWide(const __grid_constant__ RotateArgs args) {
#if __CUDA_ARCH__ >= 900
  wide::run(args);
#else
  __trap();
#endif
}
