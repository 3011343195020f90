#!/bin/sh
# Runs the packed GPU tests, where a missing card is a failure.
#
#   run.sh [FLAG...]   every GPU test, with these test flags
#   run.sh sanitize    odd waves under compute-sanitizer's memcheck and racecheck
set -u
cd "$(dirname "$0")" || exit 1
export RADIXLUT_REQUIRE_GPU=1
status=0

if [ "${1:-}" = sanitize ]; then
	for tool in memcheck racecheck; do
		echo "== $tool"
		compute-sanitizer --tool $tool --error-exitcode 1 ./cuda.test -test.run '^TestGPUOddWaves$' || status=1
	done
	exit $status
fi

for test in ./*.test; do
	echo "== $test"
	"$test" -test.run '^TestGPU' "$@" || status=1
done
exit $status
