# Sourced by the jobs. One that is run alone keeps its environment, so that the next run starts at once.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
work=${OPDISPATCH_CI_FOLDER:-${XDG_CACHE_HOME:-$HOME/.cache}/opdispatch-ci}
mkdir -p "$work"
export NUMBA_CACHE_DIR="$work/numba"
unset PYTHONDONTWRITEBYTECODE  # or each of the tests' processes would compile PyTorch's sources again

TORCH=2.13.0  # as in the README's commands

use_stack() {
    .ci/install "$1"
    export PATH="$work/$1/bin:$PATH"
}

# A program that has a Debian package of the same name.
need_program() {
    if ! command -v "$1" >/dev/null; then
        local sudo=
        [ "$(id -u)" = 0 ] || sudo=sudo
        $sudo apt-get update -qq
        $sudo apt-get install -qq -y "$1" >/dev/null
    fi
}

# Enough of the kernels to show that NumPy and Numba work: compiling, caching, threads, narrow floats and promotion.
KERNEL_TESTS=(tests/test_{backends,bad_input,cached_calls,executor,formats,old_libraries,stored_files,tensor}.py)
