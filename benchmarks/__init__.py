"""svmd beside its peers. `scripts/benchmark NAME` runs one benchmark."""
