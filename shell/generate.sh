#!/usr/bin/env bash
# Translate and score each test set, into DIR/generated.    Usage: shell/generate.sh DIR stepwise|merge|combined
source "$(dirname "$0")/common.sh"
model=${2:?name the model: stepwise, merge or combined}
require_current "$model"

for file in segmented/test/*."$SOURCE"; do
  [[ -f $file ]] || { echo "error: there is no test set; name one with data.test." >&2; exit 1; }
  name=$(basename "$file" ".$SOURCE")
  out="generated/$model.$name"
  rm -rf "$out"
  fairseq-preprocess --source-lang "$SOURCE" --target-lang "$TARGET" --destdir "$out" \
    --testpref "segmented/test/$name" \
    --srcdict segmented/dict.input.txt --tgtdict "segmented/dict.$TARGET.txt"
  fairseq-generate "$out" --user-dir "$PLUGIN" --task pivot_transfer --path "$(best "$model")" \
    "${SUBWORD_FLAGS[@]}" "${DEVICE_FLAGS[@]}" --beam 5 --max-len-a 2 --max-len-b 20 --results-path "$out"
  # fairseq prints in order of length; D-N is the text of line N.
  grep -a '^D-' "$out/generate-test.txt" | cut -c 3- | sort -n | cut -f 3 | restore_marks >"$out.$TARGET"
  fairseq-pivot score "$out.$TARGET" --reference "$REFERENCES/$name.$TARGET" --language "$TARGET"
done
