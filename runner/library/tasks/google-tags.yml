displayName: Audit Google tags
description: Audit and improve a site's Google analytics tags.
prompt: |
  Audit how this site loads Google Analytics, Tag Manager and Ads tags, and fix what is wrong.

  Check that each tag loads once on every page and does not block rendering, that client-side navigation counts one page view, that events have consistent names, that no personal data goes into a parameter or URL, that the site's consent choice is honoured before anything is sent, and that development builds send nothing.

  Use the IDs that the repository or the request gives, and never invent one. If the site has no tags and you were given no ID, ask. List what someone must still check in Google's own console.
