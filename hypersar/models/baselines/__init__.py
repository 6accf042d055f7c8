"""The models that HyperSaR is compared with."""
