# News, French to German, with no German text at all: French-English parliament speeches, and a
# public English-German model.
languages: {source: fr, pivot: en, target: de}
data:
  root: ../data
  source_pivot: europarl/train.fr-en   # 40,000 pairs of Europarl (Koehn 2005)
  test: {ntrex: ntrex/test}            # 1,000 lines of NTREX-128 (Federmann et al. 2022)
pretrained:
  en-de: google-t5/t5-small
methods: [cascade, combined]
