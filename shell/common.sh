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

# One GPU, as in `fairseq-pivot run`. fairseq would give each visible one a whole batch, and inside
# a Slurm job it would expect a task for each.
gpus=
! command -v nvidia-smi >/dev/null || gpus=$(python -m fairseq_pivot.gpus)
export CUDA_VISIBLE_DEVICES=${gpus%%,*}
DEVICE_FLAGS=(--cpu)
[[ -z $gpus ]] || DEVICE_FLAGS=(--fp16)

# binarize FROM TO: the source and the pivot share the encoder's dictionary. The text is that of
# the folder $TEXT, by default `segmented`.
binarize() {
  rm -rf "data-bin/$1-$2"
  fairseq-preprocess --user-dir "$PLUGIN" --task pivot_transfer \
    --source-lang "$1" --target-lang "$2" --destdir "data-bin/$1-$2" \
    --trainpref "${TEXT:-segmented}/train.$1-$2" --validpref "${TEXT:-segmented}/valid.$1-$2" \
    --srcdict segmented/dict.input.txt --tgtdict "segmented/dict.$2.txt"
}

# train NAME FROM TO FLAGS...: goes on from checkpoints/NAME, and does nothing once that is finished.
# If its text, flags or parents have changed, that folder is set aside and the training starts again.
train() {
  local folder="checkpoints/$1" inputs
  binarize "$2" "$3"
  inputs=$(checksum "data-bin/$2-$3"/*.{bin,txt} "${@:4}")
  if [[ -d $folder && $(cat "$folder/inputs" 2>/dev/null) != "$inputs" ]]; then
    echo "$folder has other text, flags or parents. It is now $folder.old-$$." >&2
    mv "$folder" "$folder.old-$$"
  fi
  mkdir -p "$folder"
  echo "$inputs" >"$folder/inputs"
  fairseq-train "data-bin/$2-$3" --user-dir "$PLUGIN" "${@:4}" "${DEVICE_FLAGS[@]}" \
    --save-dir "$folder" --tensorboard-logdir "tensorboard/$1"
  echo "${PREPARED:-}" >"$folder/prepared"
}

# checksum WORDS...: of the words, and of the files that some of them name.
checksum() {
  for word; do
    if [[ -f $word ]]; then cksum <"$word"; else printf '%s\n' "$word"; fi
  done | cksum
}

best() { echo "checkpoints/$1/checkpoint_best.pt"; }

# require_current NAME: stops unless that model was trained to its end on what is prepared now.
require_current() {
  if [[ ! -f $(best "$1") || $(cat "checkpoints/$1/prepared" 2>/dev/null) != "${PREPARED:-}" ]]; then
    echo "error: $1 has not been trained on what is prepared now. Run its script first." >&2
    exit 1
  fi
}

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

# translate NAME TO FILE: prints that model's translation of segmented pivot text, still segmented.
translate() {
  local out="translated/$1"
  rm -rf "$out" && mkdir -p "$out"
  cp "$3" "$out/text.$PIVOT"
  cp "segmented/dict.$2.txt" "$out"
  {
    fairseq-preprocess --user-dir "$PLUGIN" --task pivot_transfer --only-source --destdir "$out" \
      --source-lang "$PIVOT" --target-lang "$2" --testpref "$out/text" --srcdict segmented/dict.input.txt
    fairseq-generate "$out" --user-dir "$PLUGIN" --task pivot_transfer --path "$(best "$1")" \
      "${DEVICE_FLAGS[@]}" --source-lang "$PIVOT" --target-lang "$2" --max-tokens 4096 \
      --beam 5 --lenpen 1.6 --unkpen 100 --max-len-a 2 --max-len-b 20 --results-path "$out"
  } >&2
  # fairseq prints in order of length; H-N is the translation of line N.
  grep -a '^H-' "$out/generate-test.txt" | cut -c 3- | sort -n | cut -f 3
}

# restore_marks: in subwords, U+0091 and U+0092 stand for two characters that a piece cannot hold.
restore_marks() { LC_ALL=C sed $'s/\xc2\x91/\xe2\x96\x81/g; s/\xc2\x92/\xe2\x80\xaf/g'; }
