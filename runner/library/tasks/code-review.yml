displayName: Code review
description: Review a pull request and post the findings.
type: review
prompt: |
  Review the change as the maintainer who will have to live with it. Check that it does what its description and its issue ask, that it is right for empty, large and malformed input, and that its tests would fail without it.
