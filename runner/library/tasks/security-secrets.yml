displayName: Remove hard-coded credentials
description: Replace credentials in the source with configuration.
prompt: |
  Remove hard-coded credentials from this repository.

  Search source, configuration, scripts, fixtures and docs, and tell real secrets from placeholders and public identifiers. Read each real one from the project's usual configuration instead, fail clearly at start when it is missing, and document the setting with a placeholder. Never use a credential to see whether it works.

  Name each one by file and kind, never by value. Say that it remains in git history and must be revoked and replaced.
