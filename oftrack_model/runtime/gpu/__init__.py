"""The GPU backends. They share memory, streams and replay, and differ only in what launches the kernels."""
