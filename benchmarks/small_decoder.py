"""A two-layer decoder with a key-value cache, as exporters write one, in f32, f16 or int8."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

WIDTH, HEADS, WORDS = 64, 4, 200
# With one, IREE 3.14 cannot compile the softmax in f16.
LAYERS = 2
_HEAD = WIDTH // HEADS

_START = """
  x0 = Gather(words, input_ids)
  places = Gather(positions, position_ids)
  h0 = Add(x0, places)
  open = Cast<to = 1>(attention_mask)
  closed = Sub(one, open)
  flat_mask = Mul(closed, lowest)
  padding = Unsqueeze(flat_mask, axes_1_2)
  new = Shape<start = 1>(input_ids)
  all = Shape<start = 1>(attention_mask)
  old = Sub(all, new)
  square = Concat<axis = 0>(new, all)
  ones = Expand(one, square)
  old_count = Squeeze(old)
  seen = Trilu<upper = 0>(ones, old_count)
  unseen = Sub(one, seen)
  future = Mul(unseen, lowest)
  mask = Add(padding, future)
"""
_LAYER = """
  n$ = LayerNormalization<epsilon = 0.00001>(h$, gain$, bias$)
  q$ = MatMul(n$, wq$)
  k$ = MatMul(n$, wk$)
  v$ = MatMul(n$, wv$)
  qs$ = Reshape(q$, by_head)
  ks$ = Reshape(k$, by_head)
  vs$ = Reshape(v$, by_head)
  qt$ = Transpose<perm = [0, 2, 1, 3]>(qs$)
  kt$ = Transpose<perm = [0, 2, 1, 3]>(ks$)
  vt$ = Transpose<perm = [0, 2, 1, 3]>(vs$)
  present_key$ = Concat<axis = 2>(past_key$, kt$)
  present_value$ = Concat<axis = 2>(past_value$, vt$)
  keys$ = Transpose<perm = [0, 1, 3, 2]>(present_key$)
  products$ = MatMul(qt$, keys$)
  scores$ = Div(products$, root)
  masked$ = Add(scores$, mask)
  weights$ = Softmax<axis = -1>(masked$)
  mixed$ = MatMul(weights$, present_value$)
  back$ = Transpose<perm = [0, 2, 1, 3]>(mixed$)
  joined$ = Reshape(back$, by_token)
  attended$ = MatMul(joined$, wo$)
  r$ = Add(h$, attended$)
  up$ = MatMul(r$, wu$)
  smooth$ = Erf(up$)
  gated$ = Mul(up$, smooth$)
  down$ = MatMul(gated$, wd$)
  NEXT = Add(r$, down$)
"""


def decoder() -> onnx.ModelProto:
    random = np.random.RandomState(0)

    def weights(*shape: int) -> np.typing.NDArray[np.float32]:
        return np.asarray(random.randn(*shape) / np.sqrt(shape[0]), np.float32)

    constants: dict[str, np.typing.ArrayLike] = {
        "words": weights(WORDS, WIDTH) * 10,
        "positions": weights(256, WIDTH) * 5,
        "head": weights(WIDTH, WORDS),
        "one": np.float32(1),
        "lowest": np.float32(-1e4),
        "root": np.float32(_HEAD**0.5),
        "axes_1_2": [1, 2],
        "by_head": [0, 0, HEADS, _HEAD],
        "by_token": [0, 0, WIDTH],
    }
    inputs = [
        *(f"int64[batch_size, sequence_length] {name}" for name in ("input_ids", "position_ids")),
        "int64[batch_size, total_sequence_length] attention_mask",
    ]
    outputs, body = [f"float[batch_size, sequence_length, {WORDS}] logits"], _START
    for n in range(LAYERS):
        body += _LAYER.replace("$", str(n)).replace("NEXT", f"h{n + 1}")
        constants |= {f"w{name}{n}": weights(WIDTH, WIDTH) for name in "qkvoud"}
        constants |= {f"gain{n}": 1 + weights(WIDTH), f"bias{n}": weights(WIDTH)}
        for part in (f"key{n}", f"value{n}"):
            inputs.append(f"float[batch_size, {HEADS}, past_sequence_length, {_HEAD}] past_{part}")
            outputs.append(f"float[batch_size, {HEADS}, ?, {_HEAD}] present_{part}")
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        f"decoder ({', '.join(inputs)}) => ({', '.join(outputs)}) "
        f"{{ {body} logits = MatMul(h{LAYERS}, head) }}"
    )
    tensors = (numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    model.graph.initializer.extend(tensors)
    for node in model.graph.node:
        node.name = f"/{node.output[0]}"
    return model


def write_f16(source: Path, destination: Path) -> None:
    """Inputs and outputs stay f32, as in most models that are published in f16."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    model = convert_float_to_float16(onnx.load(source), keep_io_types=True)
    # The converter appends its casts, wherever they belong.
    known = {value.name for value in (*model.graph.input, *model.graph.initializer)} | {""}
    waiting, ordered = list(model.graph.node), []
    while waiting:
        ordered.append(waiting.pop(next(n for n, x in enumerate(waiting) if known >= {*x.input})))
        known.update(ordered[-1].output)
    del model.graph.node[:]
    model.graph.node.extend(ordered)
    onnx.save(model, destination)


def write_int8(source: Path, destination: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, destination, op_types_to_quantize=["MatMul"], reduce_range=True)
