// The one translation unit of the embedded image.
#include "combine.cuh"
#include "keyswitch.cuh"
#include "narrow.cuh"
#include "wide.cuh"

#ifndef TUNE
// cuda/program.go and cuda/launch.go launch the kernels with these sizes.
static_assert(sizeof(narrow::Shared<Hopper>) == 182928 && narrow::Threads == 352);
static_assert(sizeof(narrow::Shared<Portable>) == 101008 && 101008 <= 99 << 10);
static_assert(sizeof(wide::Shared) == 221952 && wide::Threads == 256);
static_assert(sizeof(CombineArgs) == 40 && sizeof(KeyswitchArgs) == 72 && sizeof(RotateArgs) == 352);
#endif
