"""results.json: a Record as strict JSON, and back."""
