# The thesis's question at a tenth of its scale, on Tatoeba's sentences (CC BY 2.0 FR). It is sized
# for two CPU cores, and docs/thesis.md has its results.
#
#   fairseq-pivot run configs/sweep.yaml --out runs/sweep

languages: {source: fr, pivot: en, target: de}
data:
  source_pivot: opus:Tatoeba/v2023-04-12
  pivot_target: opus:Tatoeba/v2023-04-12
  source_target: opus:Tatoeba/v2023-04-12
  test_size: 3000
  test: {news: sacrebleu:wmt19}
methods: [stepwise, cascade]
pivot_sizes: [0, 5000, 10000, 20000, 40000, 80000]
direct_sizes: [10000]
seeds: [1, 2, 3]
method_seeds: {cascade: [1]}
# A quarter of the usual training. `training=null` gives all of it, and far better models.
training:
  effort: 0.25
  batch_tokens: 1024
  validate_every: 200
