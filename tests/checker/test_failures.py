import pytest

from zoo_checker.errors import NotChecked
from zoo_checker.processes.child import Exit, Limits
from zoo_checker.results import Cause, Reason
from zoo_checker.toolchain.failures import read_failure
from zoo_checker.toolchain.signatures import ModelContents, diagnostic_signature, mismatch_signature


def rejected(operator, result="!torch.vtensor<[2],f32>"):
    return (
        "model.mlir:4:10: error: failed to legalize operation 'torch.operator' that was explicitly "
        f'marked illegal: %3 = "torch.operator"(%2) <{{name = "onnx.{operator}"}}> : () -> {result}'
    )


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [
        (1, rejected("Foo"), Cause.DIAGNOSTIC),
        (1, "", Cause.DIAGNOSTIC),
        (-11, "", Cause.CRASH),
        (139, "", Cause.CRASH),
        (-6, "terminate called after throwing an instance of 'std::bad_alloc'", Cause.MEMORY),
        (1, "a.c:1: RESOURCE_EXHAUSTED; libc allocator failed the request", Cause.MEMORY),
        (1, "RESOURCE_EXHAUSTED; CUDA_ERROR_OUT_OF_MEMORY; while calling import", Cause.MEMORY),
        (1, "RESOURCE_EXHAUSTED; hipErrorOutOfMemory; creating device 'hip://1'", Reason.TOOLCHAIN),
        (1, "INTERNAL; no worker; creating device 'local-task'", Cause.DIAGNOSTIC),
        (-9, "", Reason.KILLED),
        (137, "", Reason.KILLED),
        (-15, "", Reason.KILLED),
        (127, "iree-compile: 2: exec: /gone: not found", Reason.TOOLCHAIN),
        (1, "Traceback\nModuleNotFoundError: No module named 'onnx'", Reason.TOOLCHAIN),
        (1, "sh: 1: /my: not found\nLinking failed", Reason.TOOLCHAIN),
        (1, "sh: 1: Cannot fork\nLinking failed", Reason.TOOLCHAIN),
        (1, "Linking failed; escaped command line returned exit code 32512:", Reason.TOOLCHAIN),
        (1, "Linking failed; escaped command line returned exit code 256:", Cause.DIAGNOSTIC),
        (1, "thread.c:1: INTERNAL; thread creation failed with 11", Reason.TOOLCHAIN),
        (1, "error: required embedded linker tool (typically `lld`) not found", Reason.TOOLCHAIN),
        (1, "error: unable to find iree-lld", Reason.TOOLCHAIN),
        (1, "x: libc.so.6: version `GLIBC_2.38' not found (required by x)", Reason.TOOLCHAIN),
        (-25, "", Reason.DISK),
        (-6, "LLVM ERROR: IO failure on output stream: No space left on device", Reason.DISK),
        (1, "iree-compile: Unknown command line argument '--x'.", Reason.TOOLCHAIN),
        (127, "iree-compile: error while loading shared libraries: libz.so", Reason.TOOLCHAIN),
    ],
)
def test_whose_fault_it_is(code, output, expected):
    found = read_failure("iree-compile", Exit(code, output, 1), Limits(60), ModelContents())
    assert (found.reason if isinstance(found, NotChecked) else found.cause) is expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Too many open files", Reason.TOOLCHAIN),
        ("No space left on device", Reason.DISK),
        ("Cannot allocate memory", Cause.MEMORY),
        ("Unknown command line argument", Reason.TOOLCHAIN),
    ],
)
def test_words_count_when_the_tool_says_them_and_not_when_it_quotes_the_model(words, expected):
    quoting = (
        f'{rejected("X")}\n  %0:2 = torch.operator "onnx.X"() {{a = ["\\"", "{words}"]}}\n'
        f'a.mlir:1:1: note: see current operation: "a.b"() {{c = "{words}"}}\n  strings: "{words}"'
    )
    test_whose_fault_it_is(1, quoting, Cause.DIAGNOSTIC)
    test_whose_fault_it_is(1, f'{quoting}\nerror: cannot open "a": {words}, in "b"', expected)


@pytest.mark.parametrize(
    ("output", "model", "expected"),
    [
        ("debug\n" * 500 + rejected("Foo"), ModelContents(("Foo",)), "cannot lower onnx.Foo"),
        (
            rejected("QLinearAdd"),
            ModelContents(("com.microsoft::QLinearAdd",)),
            "cannot lower com.microsoft::QLinearAdd",
        ),
        (
            rejected("Pad", result="!torch.none"),
            ModelContents(("ImageScaler", "Pad"), ("ImageScaler",)),
            "cannot lower onnx.ImageScaler",
        ),
        (rejected("Pad"), ModelContents(("Crop", "Pad"), ("Crop",)), "cannot lower onnx.Pad"),
        (
            "KeyError: 26\n\nx.OnnxImportError: Unknown ONNX tensor element type: 26",
            ModelContents(),
            "cannot import tensors of INT2",
        ),
        (
            "x.OnnxImportError: Unsupport list element type",
            ModelContents(containers=("sequence of map",)),
            "cannot import a sequence of map",
        ),
        (
            "/tmp/a/m.mlir:3:7: error: input/output %12 of tensor<2x3xf32> "
            "at 0x7f12ab34cd in /x/y.c",
            ModelContents(),
            "input/output %_ of tensor at <address> in <path>",
        ),
        (
            "EXEC @f\nc/runtime/a.c:41: INVALID_ARGUMENT; expected 2 but have 3; ",
            ModelContents(),
            "INVALID_ARGUMENT; expected N but have N",
        ),
        (
            rejected("Div", result="!torch.none"),
            ModelContents(("Div", "ai.onnx.preview::FlexAttention")),
            "cannot lower ai.onnx.preview::FlexAttention",
        ),
        (
            rejected("Cast", result="!torch.vtensor<[2],f8E5M2>"),
            ModelContents(("Cast",)),
            "cannot lower onnx.Cast with f8",
        ),
        (
            "m.mlir:4:1: error: failed to legalize operation 'arith.truncf'\n"
            'm.mlir:4:1: note: see current operation: %2 = "arith.truncf"(%1) : (f64) -> f32',
            ModelContents(),
            "failed to legalize operation 'arith.truncf' with f64",
        ),
        (
            rejected("Abs").replace(": ()", ": (!torch.none)"),
            ModelContents(("Abs", "my::Foo"), ("my::Foo",)),
            "cannot lower my::Foo",
        ),
        (rejected("F"), ModelContents(local_functions=("mine::F",)), "cannot lower mine::F"),
        *(
            (
                f"x.MLIRError: Verification failed:\nerror: {place}: 'torch.aten.add' op (#1): bad",
                ModelContents(),
                "'torch.aten.add' op (#N): bad",
            )
            for place in (
                '"/a/m.py":8:0',
                'callsite("m.py":3:0 at callsite("n.py":4:0 at "o":2:0))',
            )
        ),
    ],
    ids=range(15),
)
@pytest.mark.pinned
def test_signatures_name_the_cause_and_nothing_that_varies(output, model, expected):
    assert diagnostic_signature(output, model) == expected


def test_wrong_answers_share_a_signature_only_where_the_operators_are_few():
    assert mismatch_signature("values", "ops/a", ["Constant", "Det"]) == "wrong values from Det"
    assert mismatch_signature("values", "ops/b", ["Cast", "Det"]) == "wrong values from Det"
    many = mismatch_signature("shape", "zoo/net", list("ABCDEFG"))
    assert many == "wrong shape in net, among A, B, C, D, E, F, G"
