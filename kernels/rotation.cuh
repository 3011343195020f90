// What both schedules of the blind rotation share: the arguments, and the first
// and last things that happen to an accumulator. internal/scheme/bootstrap.go
// defines each function here.
#pragma once
#include "transform.cuh"

// Constants are the tables of internal/fft, which travel with the key.
struct Constants {
  double2 root[Points];  // the first quadrant
  double2 twiddle[Points];
  u16 exponent[Points];
};

struct RotateArgs {
  // The twiddles of a pass below node 1 are the same for every thread. As
  // arguments they are operands from the constant bank, and take no register.
  double2 top[16];

  const Constants *constants;
  const double2 *key;
  const u32 *small;  // keyswitched ciphertexts, of smallWords words each
  const Rotation *rotations;
  const Output *outputs;
  const Table *tables;
  u64 *dst;
  int count, steps, smallWords;

  // The rest is for the narrow schedule.
  int depth;          // steps that the ring holds
  int firstProducer;  // the first block that builds bundles
  int quadsPerBlock;
  double2 *ring;
  u32 *counters;

  // group returns the four mask words of ciphertext ct that one step consumes.
  INLINE uint4 group(int ct, int step) const { return __ldg(reinterpret_cast<const uint4 *>(small + u64(ct) * smallWords) + step); }
};

// A thread holds Count points of a polynomial, evenly spread from `first` on.
// Point n is coefficients n and n + N/2. Polynomial 0 is the mask, 1 the body.

// start sets the points to the digits of the table, turned back by the body.
template <int Count>
INLINE void start(double2 (&v)[Count], const RotateArgs &args, int ct, int poly, int first) {
  const Table &table = args.tables[args.rotations[ct].table];
  const int turn = (args.small[u64(ct) * args.smallWords + 4 * args.steps] >> SwitchShift) + BoxWidth / 2;
  const auto coefficient = [&](int j) {
    const int box = (j + turn) / BoxWidth;
    const u64 entry = poly ? table.entry[box % Boxes] : 0;
    return double(int(i64(box & Boxes ? -entry : entry) >> (64 - DigitBits)));
  };
  UNROLL for (int i = 0; i < Count; i++) {
    const int n = first + i * (Points / Count);
    v[i] = {coefficient(n), coefficient(n + Points)};
  }
}

// digit rounds y to an integer in [-2^21, 2^21), modulo 2^22. The conversion
// runs outside the f64 pipe. The way back puts the biased digit in the mantissa
// of 2^52, which costs one addition.
INLINE double digit(double y) {
#ifdef ADDDIGIT
  constexpr double M = 6755399441055744.0;
  y -= (y + M * 4194304.0) - M * 4194304.0;
  return (y + M) - M;
#endif
  constexpr u32 Half = 1 << (DigitBits - 1);
  const u32 biased = (u32(__double2ll_rn(y)) & (2 * Half - 1)) ^ Half;
  return __hiloint2double(0x43300000, biased) - (0x1p52 + Half);
}

template <int Count>
INLINE void digits(double2 (&v)[Count]) {
  UNROLL for (int i = 0; i < Count; i++) v[i] = {digit(v[i].x), digit(v[i].y)};
}

INLINE u64 torus(double y) {
  constexpr double Modulus = 1 << DigitBits;
  y -= rint(y / Modulus) * Modulus;
  return u64(__double2ll_rn(y * 0x1p32)) << (32 - DigitBits);
}

// extract writes the thread's share of every output of ciphertext ct.
template <int Count>
INLINE void extract(const double2 (&v)[Count], const RotateArgs &args, int ct, int poly, int first) {
  u64 words[2 * Count];
  UNROLL for (int i = 0; i < Count; i++) words[i] = torus(v[i].x), words[Count + i] = torus(v[i].y);

  const Rotation rotation = args.rotations[ct];
#pragma unroll 1
  for (u32 o = 0; o < rotation.count; o++) {
    const Output output = args.outputs[rotation.first + o];
    u64 *block = args.dst + u64(output.slot) * BlockWords;
    const int h = output.box * BoxWidth - first;
    UNROLL for (int i = 0; i < 2 * Count; i++) {
      const int j = h - i * (Points / Count);
      if (poly == 0) block[j & (N - 1)] = j < 0 ? -words[i] : words[i];
      if (poly == 1 && j == 0) block[N] = words[i] + output.offset;
    }
  }
}
