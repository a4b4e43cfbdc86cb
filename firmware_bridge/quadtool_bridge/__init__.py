"""All that flies. Never imports torch or the simulator."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime would report to its makers
