"""Small models that miss their tolerance by rounding alone."""

import numpy as np
from onnx import numpy_helper, parser


def normal(*shape):
    return np.random.RandomState(1).randn(*shape)


def with_weights(text, **weights):
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> main {text}')
    model.graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in weights.items())
    return model


def narrow():
    """onnxruntime keeps f32 between these operators, where IREE rounds to f16."""
    text = """(float[16,64] x) => (float[16,64] y) {
        h = Cast<to = 10>(x) a = MatMul(h, w) b = Erf(a) c = Mul(a, b) d = MatMul(c, w)
        y = Cast<to = 1>(d) }"""
    return with_weights(text, w=(normal(64, 64) / 4).astype(np.float16))


def quantized():
    """Erf's last bit differs between the two runtimes, and flips some of the quantizer's values."""
    text = """(float[512,256] x) => (float[512,256] y) {
        a = MatMul(x, w) b = Erf(a) c = Mul(b, gain)
        q = QuantizeLinear(c, step, zero) d = DequantizeLinear(q, step, zero)
        e = Mul(d, large) y = Sin(e) }"""
    weights = {"w": normal(256, 256) / 9, "gain": 1, "step": 0.01, "large": 100}
    floats = {name: np.asarray(values, np.float32) for name, values in weights.items()}
    return with_weights(text, zero=np.array(128, np.uint8), **floats)
