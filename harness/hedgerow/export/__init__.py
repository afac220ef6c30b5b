"""A detector as ONNX, in float32 or int8. It needs the export extra."""
