// Barriers between some warps of a block, counters between blocks, and the copy
// from device memory to shared memory.
#pragma once
#include "wave.cuh"

// A Barrier is a named barrier for a given number of threads, in whole warps.
struct Barrier {
  int id, threads;

  INLINE void sync() const { asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory"); }
  INLINE void arrive() const { asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory"); }
};

// publish adds one to a counter, after every write that the warp has seen through
// a barrier. A whole warp calls it.
INLINE void publish(u32 *counter) {
  if (threadIdx.x % 32 == 0) asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
  __syncwarp();
}

// acknowledge is publish for reads that have already landed. It needs no fence,
// which would wait for the other warps' writes.
INLINE void acknowledge(u32 *counter) {
  if (threadIdx.x % 32 == 0) asm volatile("red.relaxed.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
  __syncwarp();
}

// await returns once a counter has reached target. A whole warp calls it.
INLINE void await(const u32 *counter, u32 target) {
  u32 seen;
  do asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
  while (seen < target);
  __syncwarp();
}

INLINE u32 sharedAddress(const void *p) { return __cvta_generic_to_shared(p); }

// Each kind of copier belongs to one warp. Its copy returns when the bytes have
// landed, and bypasses L1, which other blocks' writes do not update.

// A BulkCopier uses Hopper's copy engine.
class BulkCopier {
  u32 barrier, phase = 0;

 public:
  INLINE explicit BulkCopier(u64 *storage) : barrier(sharedAddress(storage)) {
    if (threadIdx.x % 32 == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
    __syncwarp();
  }

  INLINE void copy(double2 *dst, const double2 *src, int count) {
    if (threadIdx.x % 32 == 0) {
      asm volatile("fence.proxy.async.global;" ::: "memory");
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(count * 16) : "memory");
      asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(sharedAddress(dst)),
                   "l"(src), "r"(count * 16), "r"(barrier)
                   : "memory");
    }
    __syncwarp();
    u32 landed;
    do asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                    : "=r"(landed) : "r"(barrier), "r"(phase) : "memory");
    while (!landed);
    phase ^= 1;
    __syncwarp();
  }
};

// A LaneCopier moves 16 bytes a lane at a time.
struct LaneCopier {
  INLINE explicit LaneCopier(u64 *) {}

  INLINE void copy(double2 *dst, const double2 *src, int count) {
#pragma unroll 8
    for (int i = threadIdx.x % 32; i < count; i += 32)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(sharedAddress(dst + i)), "l"(src + i) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncwarp();
  }
};
