"""PyTorch modules, one idea of the paper per file, and their export to ONNX.

Shapes: B clips, T frames, P past frames, N objects, G query points an object, C feature channels, D token size,
h by w feature cells. Boxes are x1, y1, x2, y2 in the pixels of the network's input.
"""
