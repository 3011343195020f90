// The transform of a polynomial in double-double arithmetic, for squashing.
//
// A block owns the polynomial, and keeps it in shared memory between five passes of two
// stages. A thread owns four points in each pass. The coefficients come and go in the order of
// the top pass, and the spectrum in that of ownPoint.
#pragma once
#include "double.cuh"

namespace squash {

constexpr int Threads = Points / 4;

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

// ownPoint returns one of a thread's four points among its warp's 128. Neighbours own neighbours, as device memory needs.
INLINE int ownPoint(int i) { return threadIdx.x / 32 * 128 + 32 * i + threadIdx.x % 32; }

INLINE void forwardTransform(Complex (&v)[4], DoublePoly &work, const DoublePoly &twiddle) {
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
  UNROLL for (int i = 0; i < 4; i++) v[i] = work.at(cell(ownPoint(i)));
}

INLINE void inverseTransform(Complex (&v)[4], DoublePoly &work, const DoublePoly &twiddle) {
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

}  // namespace squash
