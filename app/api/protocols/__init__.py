"""Other model servers' protocols, so that their clients work unchanged."""
