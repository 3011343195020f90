// The one translation unit of the embedded image.
#include "classic.cuh"
#include "combine.cuh"
#include "keyswitch.cuh"
#include "narrow.cuh"
#include "squash.cuh"
#include "wide.cuh"

// cuda/program.go and cuda/launch.go launch the kernels with these sizes.
static_assert(sizeof(narrow::HopperShared) == 199328 && narrow::Threads == 352);
static_assert(sizeof(narrow::TwinShared) == 216192);
static_assert(sizeof(wide::Shared<Hopper>) == 231696 && wide::Threads == 256);
static_assert(sizeof(wide::Shared<Portable>) == 166160 && 166160 <= 163 << 10);
static_assert(sizeof(narrow::PortableShared) == 101008 && 101008 <= 99 << 10);
static_assert(sizeof(switching::Shared<Hopper>) == 196736 && switching::Threads == 256);
static_assert(sizeof(switching::Shared<Portable>) == 98368);
static_assert(sizeof(classic::Shared) == 49792 && Rotor::Threads == 128);
static_assert(sizeof(squash::Shared) == 32768 && squash::Threads == 256);
static_assert(sizeof(CombineArgs) == 40 && sizeof(KeyswitchArgs) == 72 && sizeof(RotateArgs) == 384);
