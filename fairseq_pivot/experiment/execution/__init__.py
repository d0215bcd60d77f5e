"""Running any graph of steps, on this machine or on Slurm. Nothing here knows a method."""
