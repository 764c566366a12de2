#!/usr/bin/env bash
# Tests and times Wick on a machine that has a GPU, and perhaps neither Go nor a network.
#
#   bench/gpu.sh build [FOLDER]    in a checkout: puts all that is needed in FOLDER, by default dist/gpu
#   FOLDER/gpu.sh [STAGE...]       on that machine: test, sanitize and bench, or just the stages named
#
# sanitize needs compute-sanitizer on PATH. bench needs $PYTHON (python3) with PyTorch and transformers, 40 GB of
# GPU memory and 20 GB of disk; it passes $BENCH_FLAGS to gpu.py. Each stage leaves its output in FOLDER/results.
set -euo pipefail

# The packages with tests named Simulated, which WICK_TEST_GPU=1 runs on the real GPU.
packages=(device device/internal/cuda pipeline/internal/sample tests)

build() {
  mkdir -p "$1"
  local out
  out=$(realpath "$1")
  cd "$(dirname "$0")/.."
  export CGO_ENABLED=0 GOOS=linux
  go build -o "$out/infer" ./cmd/infer
  for package in "${packages[@]}"; do
    go test -c -o "$out/$package/suite.test" "./$package"
  done
  cp -R bench/gpu.sh bench/gpu.py weights "$out"
  for package in pipeline/internal/sample tests; do
    cp -R "$package/testdata" "$out/$package"
  done
  echo "Copy $out to the GPU machine, and run gpu.sh there."
}

# suites PATTERN [WRAPPER...] runs the tests that match, each package's in its own folder.
suites() {
  local pattern=$1 status=0
  shift
  for package in "${packages[@]}"; do
    (cd "$package" && WICK_TEST_GPU=1 "$@" ./suite.test -test.v -test.timeout 2h -test.run "$pattern") || status=1
  done
  return $status
}

sanitize() {
  local status=0
  # The pool stays off in most tests, so each buffer is an allocation of its own to these tools.
  for tool in memcheck racecheck synccheck; do
    suites 'Simulated(PTX)?(Linear|Products|Gated|Blocks|Attention|RoPE|Operations|Large|Reference|Decode|Auto|Fused|Sampling)' \
      compute-sanitizer --tool $tool --error-exitcode 1 || status=1
  done
  return $status
}

stage() {
  case $1 in
    test) suites Simulated ;;
    sanitize) sanitize ;;
    bench)
      read -ra flags <<<"${BENCH_FLAGS:-}"
      "${PYTHON:-python3}" gpu.py "${flags[@]}"
      ;;
  esac
}

if [[ ${1:-} == build ]]; then
  build "${2:-$(dirname "$0")/../dist/gpu}"
  exit
fi
cd "$(dirname "$0")"
(($#)) || set -- test sanitize bench
if [[ ! -x infer || ! "$* " =~ ^((test|sanitize|bench)\ )+$ ]]; then
  echo "usage: bench/gpu.sh build [FOLDER], and then FOLDER/gpu.sh [test] [sanitize] [bench]" >&2
  exit 2
fi
mkdir -p results
failed=()
for name; do
  stage "$name" 2>&1 | tee "results/$name.txt" || failed+=("$name")
done
((${#failed[@]} == 0)) || {
  echo "Failed: ${failed[*]}" >&2
  exit 1
}
echo "Passed: $*"
