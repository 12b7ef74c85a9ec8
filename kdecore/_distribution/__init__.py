"""An estimate as a distribution."""
