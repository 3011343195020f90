// The keyswitch, as an exact matrix product on the int8 tensor cores:
// digits (ciphertexts × rows) times the key (rows × columns), modulo 2^32.
//
// Both factors lie in memory as the fragments of mma.m16n8k32, in slabs of 64
// rows, so every load is 16 bytes a lane and 512 contiguous bytes a warp. With
// g = lane / 4 and t = lane % 4, a lane's 16 bytes of
//
//   digits[tile][slab][lane]  are rows 16t to 16t+15 of ciphertext g;
//   key[slab][strip][half][byte][lane]  are that byte of rows 16t + 8·half on,
//     four rows a word: the first four of column g, then of column g+8, then
//     the next four of each. A strip is 16 columns.
#pragma once
#include "sync.cuh"

constexpr int SlabRows = 64;
constexpr int StripColumns = 16;
constexpr int MaxLevels = 30;

struct KeyswitchArgs {
  Sums src;
  const uint4 *key;
  uint4 *digits;
  u32 *dst;
  int count;
  int dimension;  // n, which is the column of the body
  int columns;    // the words of a result, padding included
  int baseLog, levels;
  int slabsPerBlock;
};

// decomposeWord is decompose of internal/scheme/keyswitch.go.
INLINE void decomposeWord(signed char *digits, u64 x, int baseLog, int levels) {
  const int bits = baseLog * levels, base = 1 << baseLog;
  const u32 top = x >> (63 - bits);
  const int roundedUp = top & 1;
  int v = ((top >> 1) + roundedUp) & ((1 << bits) - 1);
  if (v + roundedUp > 1 << (bits - 1)) v -= 1 << bits;
  for (int level = 0; level < levels; level++) {
    const int d = v & (base - 1);
    v >>= baseLog;
    const int carry = d + (v >> (baseLog - 1) & 1) > base / 2;
    digits[level] = d - carry * base;
    v += carry;
  }
}

// decompose forms the linear combinations, cuts their masks into digits, and
// sets each result to (0, body).
//
// Block (x, y) owns 256 mask words of ciphertext x, and a thread one of them.
extern "C" __global__ __launch_bounds__(256) void decompose(const KeyswitchArgs args) {
  __shared__ uint4 staged[256 * MaxLevels / 16];
  const int ct = blockIdx.x, j = blockIdx.y * 256 + threadIdx.x;
  decomposeWord(reinterpret_cast<signed char *>(staged) + threadIdx.x * args.levels, args.src.word(ct, j),
                args.baseLog, args.levels);
  for (int column = j; column < args.columns; column += N)
    args.dst[u64(ct) * args.columns + column] =
        column == args.dimension ? (args.src.word(ct, N) + (1ull << 31)) >> 32 : 0;
  __syncthreads();

  const int slabs = N * args.levels / SlabRows, runs = 256 * args.levels / 16;
  for (int i = threadIdx.x; i < runs; i += 256) {
    const int run = blockIdx.y * runs + i;
    args.digits[(ct / Tile * slabs + run / 4) * 32 + ct % Tile * 4 + run % 4] = staged[i];
  }
}

INLINE void mmaBytes(int (&sum)[4], uint4 key, u32 digits0, u32 digits1) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
      : "r"(key.x), "r"(key.y), "r"(key.z), "r"(key.w), "r"(digits0), "r"(digits1));
}

// keyswitch subtracts the product from the results.
//
// Block (x, y, z) owns 64 ciphertexts (x), four strips (y) and a range of slabs
// (z); a warp owns one strip. A thread sums each byte of the key apart, which
// cannot overflow, and joins the four at the end. Blocks that share a result add
// to it atomically, and integer sums do not depend on the order.
extern "C" __global__ __launch_bounds__(128, 2) void keyswitch(const KeyswitchArgs args) {
  constexpr int Tiles = 8;
  const int lane = threadIdx.x % 32, strip = blockIdx.y * 4 + threadIdx.x / 32;
  const int strips = args.columns / StripColumns, slabs = N * args.levels / SlabRows;
  const int firstCt = blockIdx.x * Tiles * Tile, lastTile = (args.count - firstCt - 1) / Tile;
  const int begin = blockIdx.z * args.slabsPerBlock, end = min(begin + args.slabsPerBlock, slabs);

  // A slab is copied while the one before is multiplied. A warp brings its own
  // strip, and two of the tiles that all four use.
  __shared__ uint4 keys[2][4][8][32], digits[2][Tiles][32];
  const int warp = threadIdx.x / 32;
  const auto fetch = [&](int slab) {
    const uint4 *key = args.key + (slab * strips + min(strip, strips - 1)) * 256 + lane;
    UNROLL for (int i = 0; i < 8; i++) copyAsync(&keys[slab % 2][warp][i][lane], key + i * 32);
    UNROLL for (int tile = warp; tile < Tiles; tile += 4)
      copyAsync(&digits[slab % 2][tile][lane], args.digits + ((blockIdx.x * Tiles + min(tile, lastTile)) * slabs + slab) * 32 + lane);
  };

  int sums[Tiles][4][4] = {};
  fetch(begin);
#pragma unroll 1
  for (int slab = begin; slab < end; slab++) {
    awaitCopies();
    __syncthreads();
    if (slab + 1 < end) fetch(slab + 1);
    uint4 d[Tiles];
    UNROLL for (int tile = 0; tile < Tiles; tile++) d[tile] = digits[slab % 2][tile][lane];
    UNROLL for (int i = 0; i < 8; i++) {
      const uint4 key = keys[slab % 2][warp][i][lane];
      UNROLL for (int tile = 0; tile < Tiles; tile++) mmaBytes(sums[tile][i % 4], key, i < 4 ? d[tile].x : d[tile].z, i < 4 ? d[tile].y : d[tile].w);
    }
  }
  if (strip >= strips) return;

  UNROLL for (int tile = 0; tile < Tiles; tile++) {
    UNROLL for (int i = 0; i < 4; i++) {
      const int ct = firstCt + tile * Tile + lane % 4 * 2 + i % 2, column = strip * StripColumns + lane / 4 + i / 2 * 8;
      u32 word = 0;
      UNROLL for (int byte = 0; byte < 4; byte++) word += u32(sums[tile][byte][i]) << 8 * byte;
      if (ct < args.count) atomicSub(args.dst + u64(ct) * args.columns + column, word);
    }
  }
}
