"""Running ONNX graphs: one engine interface, a file per backend, and the caches."""
