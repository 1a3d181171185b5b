import runpy
from pathlib import Path


def test_the_reference_and_the_schema_are_what_the_code_says():
    generated = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "generate.py"))["generated"]()
    stale = [path.name for path, text in generated.items() if not path.exists() or path.read_text("utf-8") != text]
    assert stale == [], "run: python docs/generate.py"
