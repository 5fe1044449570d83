"""`-s modern`: Hub models of today's architectures, each at a pinned commit."""

from zoo_checker.frontends.hub.order import CONFIG_FILE, Part
from zoo_checker.results import Source
from zoo_checker.sources.case import HubFile, Listing
from zoo_checker.sources.hub import onnx_case, torch_cases

MODERN = "modern"
_WHOLE, _DECODER = (Part.MODEL,), (Part.PROMPT, Part.STEP)
_ENCODER_DECODER = (Part.ENCODER, Part.DECODER)
_PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

# By repository and commit: an ONNX file or the parts to export, and its megabytes once loaded.
_MODELS: dict[str, tuple[str | tuple[Part, ...], int]] = {
    "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41": (_WHOLE, 91),
    "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a": (_WHOLE, 91),
    "distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa": (_DECODER, 353),
    "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac": (_DECODER, 538),
    "google-t5/t5-small@df1b051c49625cf57a3d0d8d3863ed4d13564fe4": (_ENCODER_DECODER, 242),
    "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af": (_ENCODER_DECODER, 151),
    "facebook/wav2vec2-base-960h@22aad52d435eb6dbaf354bdad9b0da84ce7d6156": (_WHOLE, 378),
    "timm/resnet18.a1_in1k@491b427b45c94c7fb0e78b5474cc919aff584bbf": (_WHOLE, 47),
    "google/vit-base-patch16-224@3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3": (_WHOLE, 346),
    "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056": (_WHOLE, 88),
    "facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b": (_WHOLE, 167),
    "rhasspy/piper-voices@787e2bde51f316fdd6727dbe37b765f37c766413": (_PIPER_VOICE, 64),
    "onnx-community/Kokoro-82M-v1.0-ONNX@1939ad2a8e416c0acfeecc08a694d14ef25f2231": (
        "onnx/model.onnx",
        326,
    ),
    "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9": (
        "onnx/model_quantized.onnx",
        23,
    ),
}


def list_modern() -> Listing:
    """Needs neither the network nor PyTorch."""
    cases = []
    for name, (what, megabytes) in _MODELS.items():
        (repo, commit), size = name.split("@"), megabytes * 10**6
        if isinstance(what, str):
            cases.append(onnx_case(HubFile(repo, commit, what), size))
        else:
            cases += torch_cases(HubFile(repo, commit, CONFIG_FILE), what, size)
    listing = tuple(case.id for case in cases)
    source = Source(prefix="hf", origin=MODERN, arguments=("-s", MODERN), listing=listing)
    return Listing(source, tuple(cases))
