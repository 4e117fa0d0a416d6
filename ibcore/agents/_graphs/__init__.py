"""A network as a graph of layers, and its way to the compiled kernel."""
