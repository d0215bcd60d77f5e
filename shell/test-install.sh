#!/usr/bin/env bash
# Build the wheel and use it as a user would, in fresh environments outside the checkout:
#
#   shell/test-install.sh wheel       # with pip, on $PYTHON or the Python of .venv
#   shell/test-install.sh git         # likewise the last commit, from a git address
#   UV=uv shell/test-install.sh wheel    # either of those with uv
#   shell/test-install.sh notebook    # through notebook.ipynb, from Python 3.12; needs micromamba
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/shell/setup.sh"
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

mkdir source
cp -R "$root"/{fairseq_pivot,fairseq_compatibility.*,pyproject.toml,setup.py,README.md,LICENSE} source
"$root/.venv/bin/pip" wheel --quiet --no-deps --no-build-isolation ./source
wheel=$(echo "$folder"/fairseq_pivot-*.whl)
grep -v '^torch==' "$root/constraints.txt" >pins.txt
export PATH="$folder/env/bin:$PATH"
installer=(python -m pip --disable-pip-version-check)
[[ -z ${UV:-} ]] || installer=("$UV" pip)
install() { VIRTUAL_ENV=$folder/env env -u CUDA_HOME "${installer[@]}" install --quiet "$@"; }
demo() { fairseq-pivot demo --out run methods=direct training.stages.direct.max_updates=20; }
# Teach the run's model a correction, and convert the result. Neither needs an extra.
hand_over() {
  printf 'Une fille.\tEine Tochter.\n' >corrections.tsv
  fairseq-pivot adapt run/steps/model.direct.fr-de.*/bundle corrections.tsv --effort 0.05 --out adapted
  fairseq-pivot convert adapted --to argos --out adapted.argosmodel
  fairseq-pivot convert adapted --to huggingface --out for-transformers
  python -m zipfile --test adapted.argosmodel
  test -s for-transformers/model.safetensors
}
# Install the extra, and ask the run's model for its page and a translation.
serve() {
  install --constraint pins.txt "${wheel}[serve]"
  python - run/steps/model.direct.fr-de.*/bundle <<'END'
import json, subprocess, sys, urllib.request
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
command = ["fairseq-pivot", "serve", sys.argv[1], "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        address = next(line.split()[2] for line in server.stdout if line.startswith("Serving"))
        assert b"<textarea" in fetch(address).read() and fetch(f"{address}/page.js").read()
        answer = fetch(f"{address}/translate", b"q=Une fille.&source=fr&target=de")
        assert list(json.load(answer)) == ["translatedText"]
    finally:
        server.terminate()
END
}

case ${1:-} in
wheel | git)
  [[ $1 == wheel ]] && package=$wheel || package=git+file://$root
  "${PYTHON:-$root/.venv/bin/python}" -m venv env
  read -ra torch_arguments <"$root/.venv/torch-arguments"
  install "${torch_arguments[@]}"
  install --constraint "$root/.venv/constraints.txt" --upgrade setuptools wheel cython numpy
  install --constraint "$root/.venv/constraints.txt" --no-build-isolation "$package"
  demo
  hand_over
  serve
  ;;
notebook)
  # Like a hosted notebook's: Python is older than ours, and CUDA_HOME is set.
  micromamba create --quiet --yes --prefix ./kernel --channel conda-forge python=3.12 pip
  kernel/bin/python -m pip install --quiet papermill ipykernel
  ln -s fairseq-pivot-environment env
  "$root/.venv/bin/python" -c 'import pathlib, fairseq_pivot.demo.files as demo
demo.write_corpus(pathlib.Path("My Drive"))'
  for session in first second; do
    CUDA_HOME=/usr/local/cuda PIP_CONSTRAINT=$folder/pins.txt TMPDIR=$folder PATH=$folder/kernel/bin:$PATH \
      papermill "$root/notebook.ipynb" "$session.ipynb" --no-progress-bar \
      -p FOLDER "My Drive" -p PACKAGE "$wheel" -y "SETTINGS: [training.max_updates=20, training.batch_tokens=1024]"
  done
  grep -q '"0 of [0-9]* steps to do' second.ipynb
  python -m zipfile --extract "My Drive"/model.*.zip model
  test -n "$(head -n 1 "My Drive/test.fr" | fairseq-pivot translate model/*)"
  ln -s "My Drive/run" run
  serve
  ;;
*)
  echo "error: name wheel, git or notebook." >&2
  exit 2
  ;;
esac

test -s run/report.html
# `--user-dir fairseq_pivot` must work in any folder, also with the checkout's editable install.
data=(run/steps/binarize.fr-de.*/data) parents=(run/steps/train.direct.*/checkpoint_best.pt)
for environment in "$folder/env" "$root/.venv"; do
  rm -rf checkpoints
  "$environment/bin/fairseq-train" "${data[0]}" --user-dir fairseq_pivot --task pivot_transfer \
    --arch pivot_transfer_tiny --optimizer adam --lr 0.001 --max-tokens 512 --max-update 2 --cpu \
    --encoder-checkpoint "${parents[0]}" --freeze-encoder >train.log
  test -s checkpoints/checkpoint_last.pt
done
echo "The $1 install works."
