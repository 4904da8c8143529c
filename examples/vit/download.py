"""Downloads a model from Hugging Face by name, and prints the folder that holds it."""

import sys

from huggingface_hub import snapshot_download

if __name__ == "__main__":
    try:
        print(snapshot_download(sys.argv[1], allow_patterns=["config.json", "model.safetensors"]))
    except Exception as error:  # The client's errors have no common base.
        sys.exit(f"vit: {sys.argv[1]} is not a folder, and downloading it failed: {error}")
