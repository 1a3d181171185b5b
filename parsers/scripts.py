"""Ranges of characters, for use inside a pattern's brackets."""

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # scripts with no spaces, where each character stands for a word
