"""Who may call what: API keys, their scopes, and the guard for a server without keys."""
