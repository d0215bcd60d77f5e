# shellcheck shell=bash
# Sourced by the scripts that run fairseq's commands. It moves to the folder that
# `fairseq-pivot prepare` wrote, their first argument, and reads the choices made there.
set -euo pipefail

if [[ ! -f ${1:-}/settings.sh ]]; then
  echo "error: the first argument must be the folder of: fairseq-pivot prepare CONFIG --out DIR" >&2
  exit 2
fi
command -v fairseq-train >/dev/null || PATH="$(cd "$(dirname "$0")/.." && pwd)/.venv/bin:$PATH"
cd "$1"
# shellcheck source=/dev/null
source ./settings.sh

# fairseq trains on all visible GPUs. Each takes a whole batch, so N of them make it N times as large.
DEVICE_FLAGS=(--cpu)
if command -v nvidia-smi >/dev/null && python -c 'import torch; exit(not torch.cuda.is_available())'; then
  DEVICE_FLAGS=(--fp16)
fi

# binarize FROM TO: the source and the pivot share the encoder's dictionary.
binarize() {
  rm -rf "data-bin/$1-$2"
  fairseq-preprocess --user-dir "$PLUGIN" --task pivot_transfer \
    --source-lang "$1" --target-lang "$2" --destdir "data-bin/$1-$2" \
    --trainpref "segmented/train.$1-$2" --validpref "segmented/valid.$1-$2" \
    --srcdict segmented/dict.input.txt --tgtdict "segmented/dict.$2.txt"
}

# train NAME FROM TO FLAGS...: goes on from checkpoints/NAME, and does nothing once that is finished.
train() {
  binarize "$2" "$3"
  fairseq-train "data-bin/$2-$3" --user-dir "$PLUGIN" "${@:4}" "${DEVICE_FLAGS[@]}" \
    --save-dir "checkpoints/$1" --tensorboard-logdir "tensorboard/$1"
}

best() { echo "checkpoints/$1/checkpoint_best.pt"; }

# finetune NAME ENCODER DECODER: train the halves of those two stages on the direct pairs.
finetune() {
  if ((DIRECT_PAIRS == 0)); then
    echo "error: there are no $SOURCE-$TARGET pairs to fine-tune on. fairseq-pivot run can" \
      "join the stages without them." >&2
    exit 1
  fi
  train "$1" "$SOURCE" "$TARGET" "${FINETUNE_FLAGS[@]}" \
    --encoder-checkpoint "$(best "$2")" --decoder-checkpoint "$(best "$3")"
  echo "The $SOURCE-$TARGET model is $PWD/$(best "$1")"
}
