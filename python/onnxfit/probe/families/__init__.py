"""Small models for what the conformance cases leave out: old opsets, every type, odd ranks, empty tensors."""
