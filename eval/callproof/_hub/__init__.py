"""The Hugging Face Hub. Only this package imports `huggingface_hub`."""
