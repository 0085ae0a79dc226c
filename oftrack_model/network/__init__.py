"""PyTorch modules, one idea of the paper per file, and their export to ONNX."""
