"""Read one bare maths answer into a small tree, and compare two trees. Nothing here evaluates text as code."""
