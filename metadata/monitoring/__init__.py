"""Health, metrics and status, for whoever operates the site. They span all tenants."""
