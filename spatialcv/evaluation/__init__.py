"""``evaluate``, ``compare`` and their results."""
