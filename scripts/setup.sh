# shellcheck shell=bash
# Read by the other scripts. It moves to the top of the project, and defines `set_up`.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset PYTHONDONTWRITEBYTECODE # without bytecode, every start takes several times as long

find_python() {
    local python
    for python in ${PYTHON:+"$PYTHON"} python3 python3.{14,13,12,11} python; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "mpiapp needs Python 3.11 or later; if it is not on PATH, name it in \$PYTHON" >&2
    return 1
}

# set_up EXTRA...: make and activate .venv, and install the package in it with these extras.
set_up() {
    local python extra missing='' stamp
    stamp="$PWD $(cksum <pyproject.toml)"
    if ! .venv/bin/pip --version >/dev/null 2>&1; then # absent, half made or moved
        python=$(find_python)
        echo "Making .venv" >&2
        "$python" -m venv --clear .venv
    fi
    export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH
    for extra; do
        grep -qsxF "$stamp $extra" .venv/installed || missing+=${missing:+,}$extra
    done
    if [[ -n $missing ]]; then
        echo "Installing mpiapp[$missing] in .venv" >&2
        python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".[$missing]"
        for extra; do
            echo "$stamp $extra" >>.venv/installed
        done
    fi
}
