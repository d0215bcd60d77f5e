"""Public translation models in Hugging Face's format: finding, describing and loading them.

Only `network` imports torch and transformers.
"""
