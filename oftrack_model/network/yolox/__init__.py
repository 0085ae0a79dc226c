"""YOLOX (Ge et al., 2021), Nano to X. Attribute names are those of the official checkpoints' keys.

`graph` reads ONNX files without torch, so this package imports nothing by itself.
"""
