#!/usr/bin/env bash
# Runs the tests on other stacks: scripts/test_versions.sh [oldest] [middle] [colab] [newest] [py313]. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

conda_stack() { micromamba create -q -y -p "$prefix" -c conda-forge --override-channels pip "$@"; }

build() {
    case "$1" in
    oldest)
        conda_stack python=3.11 'pytorch-cpu=2.3' 'numpy<2'
        extra=('ipython==7.34.0' 'ipywidgets==7.7.1' 'ipykernel<7' 'numpy<2')
        ;;
    middle)
        conda_stack python=3.12 'pytorch-cpu=2.6'
        extra=('ipython<9' ipykernel)
        ;;
    colab)
        conda_stack python=3.13 'pytorch-cpu=2.10' # Colab has 2.11, which conda-forge lacks
        extra=('ipython==7.34.0' 'ipywidgets==7.7.1' 'ipykernel<7')
        ;;
    newest)
        python3 -m venv "$prefix"
        extra=(--upgrade torch ipykernel)
        ;;
    py313)
        conda_stack python=3.13 pytorch-cpu
        extra=(ipykernel)
        ;;
    *)
        echo "unknown stack '$1': use oldest, middle, colab, newest or py313" >&2
        exit 2
        ;;
    esac
    "$prefix/bin/python" -m pip install -q -r requirements/test.txt -e . "${extra[@]}"
}

[ $# -gt 0 ] || set -- oldest middle colab newest py313
for stack in "$@"; do
    prefix="$PWD/.envs/$stack"
    if [ ! -e "$prefix/.ready" ]; then
        build "$stack"
        touch "$prefix/.ready"
    fi
    "$prefix/bin/python" -c 'import sys, torch, IPython, ipywidgets
print("Python", sys.version.split()[0], *(f"{m.__name__} {m.__version__}" for m in (torch, IPython, ipywidgets)))'
    # The browser and the packaging do not depend on these versions.
    chosen=(-m "not browser and not frameworks and not install")
    if [ -n "${QUICK:-}" ]; then # what depends most on the versions of torch and IPython
        chosen=(-m "not slow and not frameworks" tests/recording tests/magic tests/diagnoses/test_{examples,verdict,steps}.py)
    fi
    PATH="$prefix/bin:$PATH" "$prefix/bin/python" -m pytest -q -n auto --maxprocesses 4 --dist worksteal "${chosen[@]}"
done
