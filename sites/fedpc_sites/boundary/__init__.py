"""All that a privacy officer must read: what can leave a site, and what decides if it does."""
