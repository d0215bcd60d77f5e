#!/bin/sh
cd "$(dirname "$0")" || exit
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 CUDA_VISIBLE_DEVICES=''
exec /usr/bin/python3 -m fairseq_cli.preprocess \
  --source-lang fr \
  --target-lang de \
  --destdir data \
  --trainpref ../segment.fr-de.148e4db940/train \
  --validpref ../segment.fr-de.148e4db940/valid \
  --srcdict ../segment.fr-de.148e4db940/dict.fr.txt \
  --tgtdict ../segment.fr-de.148e4db940/dict.de.txt \
  --user-dir /opt/packages/fairseq_pivot \
  --task pivot_transfer
