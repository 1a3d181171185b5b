"""Text to structure: answers, maths, tags and tool calls."""
