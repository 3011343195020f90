// Linear combinations of blocks, with no lookup.
//
// A block of threads owns one combination, and a thread every 256th word of it.
#pragma once
#include "wave.cuh"

struct CombineArgs {
  Sums src;
  u64 *dst;
  const u32 *slots;
};

extern "C" __global__ __launch_bounds__(256) void combine(const CombineArgs args) {
  u64 *dst = args.dst + u64(args.slots[blockIdx.x]) * BlockWords;
  for (int j = threadIdx.x; j < BlockWords; j += 256) dst[j] = args.src.word(blockIdx.x, j);
}
