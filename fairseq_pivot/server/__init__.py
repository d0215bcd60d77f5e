"""Bundles behind LibreTranslate's API, and a page on which to correct their translations."""
