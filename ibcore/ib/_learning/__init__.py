"""The IB of samples with continuous features, through a model of p(y|x)."""
