"""A minute's worth of built-in cases that touches every stage and every kind of result."""

_OPERATOR_CASES = {
    "arithmetic": "abs add div mod_uint8 pow bitwise_not_2d",
    "logic": "and2d equal isnan where_example",
    "activations": "relu sigmoid erf softmax_axis_0",
    "products": "matmul_2d gemm_beta einsum_sum",
    "convolution": "conv_with_autopad_same convtranspose maxpool_2d_ceil globalaveragepool",
    "normalization": "batchnorm_epsilon layer_normalization_2d_axis0",
    "reductions": "argmax_keepdims_random reduce_sum_empty_set top_k",
    "shapes": "concat_1d_axis_0 constant_pad reshape_one_dim shape size transpose_default",
    "indexing": "gather_0 scatternd slice_default_axes nonzero_example",
    "types": "cast_DOUBLE_to_FLOAT cast_FLOAT_to_BFLOAT16 cast_FLOAT8E4M3FN_to_FLOAT",
    "quantization": "dequantizelinear quantizelinear matmulinteger",
    "recurrence and control flow": "rnn_seq_length if",
    "random": "bernoulli",
    # Known to fail with IREE 3.14.0:
    "at import": "cast_FLOAT_to_INT2 dequantizelinear_float4e2m1",
    "at compile": (
        "attention_4d dequantizelinear_uint16 loop11 rms_normalization_2d_axis0 "
        "sequence_insert_at_back string_concat"
    ),
    "at run": "scan_sum",
    "by a crash": (
        "rotary_embedding_expanded reshape_allowzero_reordered constant_pad_negative_pads"
    ),
    "by a wrong answer": "det_2d spacetodepth_crd_mode_example sce_mean_weight",
}

SMOKE = frozenset(
    {f"ops/test_{name}" for names in _OPERATOR_CASES.values() for name in names.split()}
    | {"light/squeezenet"}
)
