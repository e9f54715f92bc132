displayName: Raise unit coverage
description: Raise unit test coverage towards 100%.
prompt: |
  Raise this repository's unit test coverage as near to 100% as tests that mean something allow.

  Measure it first with the project's own tools. Start with the uncovered code where a mistake would cost most: error paths, boundaries and branches. Each test asserts on behaviour through the unit's interface and would fail if that behaviour broke; follow the style of those already here. Do not exclude files from measurement or bend the code to be covered.

  If a test uncovers a bug, report it and do not enshrine it. Give the coverage before and after, and why the rest is uncovered.
