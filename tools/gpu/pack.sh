#!/bin/sh
# Packs radix-cli and every GPU test into one folder, for a linux/amd64 host
# that has a card but no Go. There, run.sh runs them.
set -eu
go=${GO:-go}
out=$1
export CGO_ENABLED=0 GOOS=linux GOARCH=${GOARCH:-amd64}

rm -rf "$out"
mkdir -p "$out"
"$go" build -ldflags='-s -w' -o "$out/radix-cli" ./cmd/radix-cli
for dir in $(grep -rl --include='*_test.go' '^func TestGPU' . | sed 's|/[^/]*$||' | sort -u); do
	"$go" test -c -ldflags='-s -w' -o "$out/$(basename "$dir").test" "$dir"
done
cp tools/gpu/run.sh "$out/"
