displayName: Speed up a site
description: Make a site load faster without changing its behaviour.
prompt: |
  Make this site load faster without changing what it does or how it looks.

  Measure a production build first: bytes, requests, what blocks rendering, and the server's time for the main pages. Fix the largest costs first; the usual ones are oversized images, unused scripts, missing compression, missing caching of fingerprinted files and repeated queries. Never let a personal response into a shared cache.

  Measure again in the same way, and keep only the changes that help. Report the figures before and after, with the method.
