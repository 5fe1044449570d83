"""The frontend for transformers and timm models of the Hugging Face Hub."""
