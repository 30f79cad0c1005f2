# The commands of the tests' `; RUN:` lines. xtask/tests/ir.rs sets the variables.

PATH=$LLVM_PREFIX/bin:$PATH

# Prints the test file as a module. The argument is `nvptx` (the default), `amdgpu` or `host`.
print_module() {
  case ${1:-nvptx} in
    nvptx) echo 'target triple = "nvptx64-nvidia-cuda"' ;;
    amdgpu) echo 'target triple = "amdgcn-amd-amdhsa"' ;;
    host) echo 'target triple = "x86_64-pc-linux-gnu"' ;;
  esac
  cat "$SUPPORT_DIRECTORY/prelude.ll" "$TEST_FILE"
}

print_flang_module() {
  print_module "$@"
  echo '!llvm.ident = !{!999}'
  echo '!999 = !{!"flang version 22.1.8"}'
}

# Writes the remarks and the error messages to the file `diagnostics`.
run_opt() {
  opt -S -load-pass-plugin="$PLUGIN" -pass-remarks=ompdevice "$@" 2>diagnostics ||
    { cat diagnostics >&2 && false; }
}

run_unit_stage() { run_opt -passes='default<O0>'; }
run_link_stage() { run_opt -passes='lto<O0>'; }

link_runtime() { opt | llvm-link --internalize - "$RUNTIME_DIRECTORY/libomptarget-${1:-nvptx}.bc"; }

# Runs the link stage on the test file and the runtime.
lower_module() { print_module "$@" | link_runtime "$@" | run_link_stage; }

# Runs flang's NVPTX code generation, for which the plugin writes bitcode, and prints that as text.
run_flang_codegen() {
  flang -fc1 -triple nvptx64-nvidia-cuda -target-cpu sm_90 -O0 -fpass-plugin="$PLUGIN" \
    -S -x ir - -o module.bc
  llvm-dis module.bc -o -
}

# Usage: without_pass PASS COMMAND...
without_pass() { OMPDEVICE_DISABLE_PASSES=$1 "${@:2}"; }

# Matches the standard input against the test file's lines with these prefixes, or else `CHECK`.
check_output() { FileCheck "$TEST_FILE" --check-prefixes="${1:-CHECK}" "${@:2}"; }

check_diagnostics() { check_output "$@" <diagnostics; }

# For a test file in C or C++: prints its device code for NVPTX, as the front end emits it for -O2.
# The arguments are additional flags.
print_c_module() {
  clang -fopenmp -fopenmp-version=52 --offload-arch=sm_90 --cuda-path="$CUDA_PATH" -nogpulib -nogpuinc \
    --offload-device-only -O2 -Xclang -disable-llvm-passes -gline-tables-only -S -emit-llvm "$@" "$TEST_FILE" -o -
}

# Runs both stages on a test file in C. The remarks of the link replace those of the first stage.
lower_c_module() { print_c_module | run_opt -passes='lto-pre-link<O2>' | link_runtime >unit.bc && run_link_stage <unit.bc; }

# For a test file in Fortran. The first argument is `host` (the default), `nvptx` or `amdgpu`.
run_flang_front_end() {
  local target
  case ${1:-host} in
    host) target=(--offload-targets=nvptx64-nvidia-cuda) ;;
    nvptx) target=(-triple nvptx64-nvidia-cuda -fopenmp-is-target-device) ;;
    amdgpu) target=(-triple amdgcn-amd-amdhsa -fopenmp-is-target-device) ;;
  esac
  flang -fc1 "${target[@]}" -fopenmp -fpass-plugin="$PLUGIN" -mmlir --enable-delayed-privatization-staging \
    "${@:2}" -cpp -x f95 "$TEST_FILE" -o -
}

# Prints the MLIR of a test file in Fortran, after flang's OpenMP passes.
print_hlfir() { run_flang_front_end "${1:-host}" -emit-hlfir "${@:2}"; }
