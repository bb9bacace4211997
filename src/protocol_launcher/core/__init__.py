"""Tools, policy, records and the call path. Knows nothing of any OS or door."""
