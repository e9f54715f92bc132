displayName: Security review
description: Document findings at the project's trust boundaries.
prompt: |
  Review this project's security and write the findings into a document, where it keeps such pages or in docs/security-review.md. Change no code.

  Map what is worth protecting and each place where less trusted input enters. Follow that input to queries, commands, file paths, templates, outgoing requests and deserialisers, and check authentication and authorisation on every route. Try things only against code that you run in this checkout.

  For each finding give its place, who could trigger it, the effect, your evidence and the fix, worst first. Keep suspicions apart from what you confirmed, and say what you did not cover. The document may become public, so include no working exploit and no secret.
