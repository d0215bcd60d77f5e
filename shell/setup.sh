#!/usr/bin/env bash
# Make .venv in the checkout and install fairseq-pivot into it. Needs Python and a C++ compiler.
#
#   shell/setup.sh dev                                      # with the tools for linting and tests
#   PYTHON=python3.15 shell/setup.sh
#   TORCH="torch==2.16.0 --index-url URL" shell/setup.sh    # another build: pip's arguments
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "error: $*" >&2
  exit 1
}
[[ ${1:-dev} == dev ]] || fail "the only argument is dev."

is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; }

if [[ ! -x .venv/bin/pip ]]; then
  pythons=("python$(cat .python-version)" python3.15 python3)
  [[ -z ${PYTHON:-} ]] || pythons=("$PYTHON")
  # Each is tried: a version manager's stand-in can be on the path without that Python.
  for python in "${pythons[@]}" ""; do
    [[ -n $python ]] || fail "fairseq-pivot needs Python 3.14 or later. Name one with PYTHON=..."
    ! is_recent "$python" || break
  done
  "$python" -m venv .venv
fi
is_recent .venv/bin/python || fail ".venv has a Python older than 3.14. Remove it, and run this again."

pip() { PYTHONWARNINGS=ignore .venv/bin/python -m pip --disable-pip-version-check "$@"; }

# A build that the user named once stays, until they name another.
torch=${TORCH:-$(cat .venv/torch-build 2>/dev/null || true)}
wanted="$PWD $torch $(cat pyproject.toml setup.py constraints.txt shell/setup.sh | cksum)"
stamp=.venv/installed${1:+-$1}
[[ $(cat "$stamp" 2>/dev/null) != "$wanted" ]] || exit 0

if [[ -n $torch ]]; then
  read -ra torch_arguments <<<"$torch"
else
  case $(.venv/bin/python -c 'import platform as p; print(p.system(), p.machine(), p.mac_ver()[0])') in
  "Darwin x86_64"*) fail "torch has no wheel for an Intel Mac, nor for an Intel Python on Apple silicon." ;;
  "Darwin arm64 1"[0-3].*) torch_arguments=(torch==2.11.0) ;; # later ones need macOS 14
  *) torch_arguments=("$(grep '^torch==' constraints.txt)") ;;
  esac
fi

echo "Installing into .venv; the first time takes a few minutes." >&2
pip install --quiet "${torch_arguments[@]}"
echo "$torch" >.venv/torch-build
echo "${torch_arguments[*]}" >.venv/torch-arguments
{ grep -v '^torch==' constraints.txt; pip list --format freeze | grep '^torch=='; } >.venv/constraints.txt

extras=fastbpe,parquet,pretrained,serve${1:+,$1}
[[ $(.venv/bin/python -W ignore -c 'import torch; print(torch.version.cuda)') == None ]] || extras+=,cuda
unset CUDA_HOME # else fairseq compiles CUDA extensions, which we do not use and which fail to build
# Built in isolation, fairseq would fetch a second torch, and fastBPE would not find Cython.
pip install --quiet --constraint .venv/constraints.txt --upgrade pip setuptools wheel cython numpy
pip install --quiet --constraint .venv/constraints.txt --no-build-isolation --editable ".[$extras]"

# Outside the checkout, fairseq takes `--user-dir fairseq_pivot` for a folder beside its own, and
# imports the modules that it lists in tasks/. With no __init__.py there, Python takes the checkout's.
packages=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
echo "$PWD" >"$packages/fairseq_pivot.pth"
mkdir -p "$packages/fairseq_pivot/tasks"
touch "$packages/fairseq_pivot/tasks/pivot_transfer.py"

echo "$wanted" | tee .venv/installed >"$stamp"
