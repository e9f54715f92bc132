displayName: Keep secrets out of logs
description: Keep secrets and personal data out of logs and errors.
prompt: |
  Keep secrets and personal data out of this project's logs, errors, traces and metrics.

  Follow credentials, tokens, cookies, URLs with passwords, and personal details from where they enter to where anything is recorded. Watch for whole requests, settings or objects being printed, and for errors that quote their input. Log an opaque ID in place of the value, and redact at one shared point where there is one, so that the logs stay useful.

  Add tests that pass a made-up secret through and assert that it does not come out. Never quote a real value in your answer.
