displayName: Improve discoverability
description: Improve a site's metadata, sitemap and readability for crawlers and language models.
prompt: |
  Make this site easier for search engines and language models to find and understand.

  Build it and inspect the HTML that a crawler gets. Check each public page for a distinct title and description, a canonical URL, its language, orderly headings, text alternatives, link previews, and structured data that matches what is shown. Check that the sitemap and robots.txt agree with the real routes, and add or refresh an llms.txt that points to the main content. Generate these from the site's own data where you can.

  Invent no facts, ratings or domain names, keep private pages out, and leave the owner's rules on which crawlers may enter as they are.
