// Key bundles, built in the Fourier domain on the f64 tensor cores.
//
// At one frequency a monomial is a root of unity, so the bundles of a tile of 8
// ciphertexts are a 16×16 by 16×8 real matrix product. Its rows are the real and
// the imaginary parts of each ciphertext's 16 monomials; its columns are those
// of the key's 2×2 matrix.
//
// A warp owns the product. With g = lane / 4 and t = lane % 4, a thread brings
// subsets t, t+4, t+8 and t+12 of ciphertext g and of key column g, and gets
// entry t (2·row + column) of the bundle of ciphertext g.
#pragma once
#include "rotation.cuh"

// KeyFragment is a thread's share of the key at one frequency.
struct KeyFragment {
  double2 low, high;
};

// The quads are numbered here by their exponents, which is the reverse of the
// transform's order: the first frequency of quad k is at w = ζ^(4k+1).
INLINE u32 quadExponent(int k) { return 4 * k + 1; }

// The key lies as [step][k][frequency][low or high][lane].
constexpr int QuadEntries = 4 * 2 * 32, StepEntries = Quads * QuadEntries;

// keyQuad returns the calling lane's place in quad k of a step.
INLINE const double2 *keyQuad(const RotateArgs &args, int step, int k) {
  return args.key + u64(step) * StepEntries + k * QuadEntries + threadIdx.x % 32;
}

INLINE KeyFragment loadKey(const double2 *quad, int frequency) {
  return {__ldg(quad + frequency * 64), __ldg(quad + frequency * 64 + 32)};
}

// Degrees are the exponents of a thread's four monomials, below 2N.
struct Degrees {
  u32 of[4];
  u32 odd[4], back[4];  // top bits: of d mod 2, and of 3d mod 4

  // The mask words are summed and then rounded, once. The first word goes with
  // the top bit of a subset.
  INLINE explicit Degrees(uint4 a) {
    const u32 low = (1 << (SwitchShift - 1)) + (threadIdx.x & 1 ? a.w : 0) + (threadIdx.x & 2 ? a.z : 0);
    UNROLL for (int j = 0; j < 4; j++) {
      of[j] = (low + (j & 1 ? a.y : 0) + (j & 2 ? a.x : 0)) >> SwitchShift;
      odd[j] = of[j] << 31, back[j] = 3 * of[j] << 30;
    }
  }
};

// The sign changes below are integer instructions, to spare the f64 pipe.

// negateIf negates x if the top bit of sign is set.
INLINE double negateIf(double x, u32 sign) {
  u32 high;
  asm("lop3.b32 %0, %1, %2, 0x80000000, 0x78;" : "=r"(high) : "r"(__double2hiint(x)), "r"(sign));
  return __hiloint2double(high, __double2loint(x));
}

INLINE double2 negateIf(double2 w, u32 sign) { return {negateIf(w.x, sign), negateIf(w.y, sign)}; }

// timesIIf returns iw unless turn is 0, in four selections. One of them also
// negates, by taking the high word of a root's part for a float, never a NaN.
INLINE double2 timesIIf(double2 w, u32 turn) {
  double2 turned;
  asm volatile("{ .reg .pred p; .reg .b32 xl, xh, yl, yh, a, b, c, d; setp.ne.u32 p, %4, 0;"
      "mov.b64 {xl, xh}, %2; mov.b64 {yl, yh}, %3; neg.f32 a, yh;"
      "selp.f32 b, a, xh, p; selp.f32 a, yl, xl, p; selp.f32 d, xh, yh, p; selp.f32 c, xl, yl, p;"
      "mov.b64 %0, {a, b}; mov.b64 %1, {c, d}; }"
      : "=d"(turned.x), "=d"(turned.y)
      : "d"(w.x), "d"(w.y), "r"(turn));
  return turned;
}

// Monomials walks a thread's four monomials through a quad. They differ by powers
// of i from one frequency to the next, so one root serves all four.
struct Monomials {
  double2 of[4];

  // advance moves on from one frequency of the quad to the next: from w to -w, to
  // iw and to -iw.
  INLINE void advance(const Degrees &degrees, int from) {
    UNROLL for (int j = 0; j < 4; j++)
      of[j] = from == 1 ? negateIf(timesIIf(of[j], degrees.odd[j]), degrees.back[j]) : negateIf(of[j], degrees.odd[j]);
  }
};

INLINE void mma8x8x4(double2 &sum, double a, double b) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};" : "+d"(sum.x), "+d"(sum.y) : "d"(a), "d"(b));
}

// BundleSums are a thread's entry of the key, times the real parts of the
// monomials and times the imaginary ones.
struct BundleSums {
  double2 re, im;

  INLINE double2 entry() const { return {re.x - im.y, re.y + im.x}; }
};

// Both instructions equal fused multiply-adds in ascending subsets. NVIDIA does
// not promise that, so opening a device checks it.
template <Path P>
INLINE BundleSums bundleSums(const Monomials &monomials, const KeyFragment &key) {
  const double2(&w)[4] = monomials.of;
  const double k[4] = {key.low.x, key.low.y, key.high.x, key.high.y};
  double2 re = {}, im = {};
  if constexpr (P == Hopper) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%0,%1,%2,%3};"
        : "+d"(re.x), "+d"(re.y), "+d"(im.x), "+d"(im.y)
        : "d"(w[0].x), "d"(w[0].y), "d"(w[1].x), "d"(w[1].y), "d"(w[2].x), "d"(w[2].y), "d"(w[3].x), "d"(w[3].y),
          "d"(k[0]), "d"(k[1]), "d"(k[2]), "d"(k[3]));
  } else {
    UNROLL for (int j = 0; j < 4; j++) mma8x8x4(re, w[j].x, k[j]), mma8x8x4(im, w[j].y, k[j]);
  }
  return {re, im};
}
