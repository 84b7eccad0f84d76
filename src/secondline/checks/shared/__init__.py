"""Resources that several stages use."""
