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

// keyQuad returns the calling lane's place in a quad of the key, which lies as
// [step][frequency][low or high][lane].
INLINE const double2 *keyQuad(const RotateArgs &args, int step, int quad) {
  return args.key + (u64(step) * Quads + quad) * 256 + threadIdx.x % 32;
}

INLINE KeyFragment loadKey(const double2 *quad, int frequency) {
  return {__ldg(quad + frequency * 64), __ldg(quad + frequency * 64 + 32)};
}

// quadExponent returns the E of a quad's first frequency, which is at w = ζ^E.
INLINE u32 quadExponent(int quad) { return 1 + (__brev(quad) >> 22); }

// Degrees are the exponents of a thread's four monomials, times 16, which makes
// a product with E a byte offset into the roots.
struct Degrees {
  u32 of[4];

  // The mask words are summed and then rounded, once. The first word goes with
  // the top bit of a subset.
  INLINE explicit Degrees(uint4 a) {
    const u32 low = (1 << (SwitchShift - 1)) + (threadIdx.x & 1 ? a.w : 0) + (threadIdx.x & 2 ? a.z : 0);
    UNROLL for (int j = 0; j < 4; j++) of[j] = (low + (j & 1 ? a.y : 0) + (j & 2 ? a.x : 0)) >> SwitchShift << 4;
  }
};

// The sign changes below are integer instructions, to spare the f64 pipe.

// negateIf negates x if the top bit of sign is set.
INLINE double negateIf(double x, u32 sign) {
  u32 high;
  asm("lop3.b32 %0, %1, %2, 0x80000000, 0x78;" : "=r"(high) : "r"(__double2hiint(x)), "r"(sign));
  return __hiloint2double(high, __double2loint(x));
}

// timesPowerOfI returns w·i^k, for k in the top two bits of turn. The swap is
// written out because the compiler takes three instructions to test its bit.
INLINE double2 timesPowerOfI(double2 w, u32 turn) {
  double x, y;
  asm("{ .reg .pred odd; .reg .b32 bit; and.b32 bit, %4, 0x40000000; setp.ne.u32 odd, bit, 0;"
      "selp.f64 %0, %3, %2, odd; selp.f64 %1, %2, %3, odd; }"
      : "=d"(x), "=d"(y)
      : "d"(w.x), "d"(w.y), "r"(turn));
  return {negateIf(x, turn + 0x40000000), negateIf(y, turn)};
}

// Roots are a thread's four monomials, as they come from the first quadrant.
struct Roots {
  double2 of[4];

  INLINE Roots(const double2 *root, const Degrees &degrees, u32 exponent) {
    UNROLL for (int j = 0; j < 4; j++)
      of[j] = *reinterpret_cast<const double2 *>(reinterpret_cast<const u8 *>(root) + degrees.of[j] * exponent % (16 * Points));
  }
};

// Monomials walks a thread's four monomials through a quad. They differ by powers
// of i from one frequency to the next, so one root serves all four.
struct Monomials {
  double2 of[4];

  INLINE Monomials(const Roots &roots, const Degrees &degrees, u32 exponent) {
    UNROLL for (int j = 0; j < 4; j++) of[j] = timesPowerOfI(roots.of[j], degrees.of[j] * (exponent << 16));
  }

  // advance moves on from one frequency of the quad to the next.
  INLINE void advance(const Degrees &degrees, int from) {
    UNROLL for (int j = 0; j < 4; j++) {
      const u32 odd = degrees.of[j] << 27;
      of[j] = from == 1 ? timesPowerOfI(of[j], degrees.of[j] * (3 << 26)) : double2{negateIf(of[j].x, odd), negateIf(of[j].y, odd)};
    }
  }
};

// A Path is a set of instructions: Hopper's, or those of every card from sm_80.
enum Path { Hopper, Portable };

INLINE void mma8x8x4(double2 &sum, double a, double b) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};" : "+d"(sum.x), "+d"(sum.y) : "d"(a), "d"(b));
}

// bundleEntry returns the thread's entry of the bundle. Both instructions equal
// fused multiply-adds in ascending subsets; NVIDIA does not promise that, so
// opening a device checks it.
template <Path P>
INLINE double2 bundleEntry(const Monomials &monomials, const KeyFragment &key) {
  const double2(&w)[4] = monomials.of;
  const double k[4] = {key.low.x, key.low.y, key.high.x, key.high.y};
  double2 re = {}, im = {};
  if constexpr (P == Hopper) {
    asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%0,%1,%2,%3};"
        : "+d"(re.x), "+d"(re.y), "+d"(im.x), "+d"(im.y)
        : "d"(w[0].x), "d"(w[0].y), "d"(w[1].x), "d"(w[1].y), "d"(w[2].x), "d"(w[2].y), "d"(w[3].x), "d"(w[3].y),
          "d"(k[0]), "d"(k[1]), "d"(k[2]), "d"(k[3]));
  } else {
    UNROLL for (int j = 0; j < 4; j++) mma8x8x4(re, w[j].x, k[j]), mma8x8x4(im, w[j].y, k[j]);
  }
  return {re.x - im.y, re.y + im.x};
}
