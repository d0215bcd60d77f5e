"""`fairseq-pivot adapt`: a finished model learns from new pairs, through the steps of a run."""
